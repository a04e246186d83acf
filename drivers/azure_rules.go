package drivers

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

var (
	azureResourceID = regexp.MustCompile(`(?i)^/subscriptions/.+/resourceGroups/.+/providers/.+/.+/.+$`)
	azurePorts      = regexp.MustCompile(`^(\*|\d{1,5}(-\d{1,5})?)$`)

	azureSize          = matches(`^[A-Za-z]+_[\w-]+$`, "one size with its tier, such as Standard_D4s_v5")
	azureResourceGroup = matches(`^[\pL\pN_.()-]{0,89}[\pL\pN_()-]$`, "a name of up to 90 letters, digits and _-.() that does not end in a dot")
	azureName          = matches(`^[^/,]+$`, "one name, and no resource id")
	azureDNSLabel      = matches(`^[A-Za-z][A-Za-z0-9-]{1,61}[A-Za-z0-9]$`, "one label of 3 to 63 letters, digits and dashes that starts with a letter")

	azureTags = tagRules{most: 50, longestKey: 512, longestValue: 256, odd: subject.fault, pair: azureTag}

	azureReservedUsers = strings.Fields(`1 123 a actuser adm admin admin1 admin2 administrator aspnet backup console david guest john owner
		root server sql support support_388945a0 sys test test1 test2 test3 user user1 user2 user3 user4 user5`)

	// Without managed disks, storageType is the kind of a storage account.
	azureAccountTypes = []string{"Standard_LRS", "Standard_GRS", "Standard_RAGRS", "Standard_ZRS", "Standard_GZRS", "Standard_RAGZRS", "Premium_LRS", "Premium_ZRS"}
)

func azureRules(c *checker) {
	c.needs("availabilityZone", "managedDisks")
	c.needs("availabilityZone", "usePublicIpStandardSku")
	if !c.has("noPublicIp") && c.has("usePublicIpStandardSku") && !c.has("staticPublicIp") {
		c.field("usePublicIpStandardSku").fault(wire.CodeNeedsField, "needs staticPublicIp, as Azure has no dynamic Standard address: set staticPublicIp too, or noPublicIp")
	}
	azureRetirements(c)
	if c.has("privateAddressOnly") {
		c.field("privateAddressOnly").fault(wire.CodeUnsupported, "does not exist in Rancher, so the VMs would get public addresses: set noPublicIp instead")
	}
	if strings.EqualFold(c.text("environment"), "AzureStackCloud") {
		c.field("environment").warn(wire.CodeDoubtful, "asks for Azure Stack, which needs an environment file that Rancher's provisioning pod lacks: mount one, or choose another cloud")
	}
}

func azureZone(s subject, zone string) {
	if n, err := strconv.Atoi(zone); err != nil || n == 0 {
		s.fault(wire.CodeInvalidValue, "must be the number of one zone, such as 1, not %s", s.quote(zone))
	} else if n > 3 {
		s.warn(wire.CodeDoubtful, "is above 3, and few locations have more zones than that: check it")
	}
}

func azureImage(s subject, image string) {
	if strings.Count(image, ":") != 3 && !strings.Contains(strings.ToLower(image), "/images/") {
		s.fault(wire.CodeInvalidValue, "must be publisher:offer:sku:version, or a resource id that contains /images/, not %s", s.quote(image))
	}
}

func azurePlan(s subject, plan string) {
	if strings.Count(plan, ":") != 2 {
		s.fault(wire.CodeInvalidValue, "must be publisher:product:plan, not %s", s.quote(plan))
	}
}

func azureSecurityGroup(s subject, nsg string) {
	if strings.Contains(nsg, "/") && !azureResourceID.MatchString(nsg) {
		s.fault(wire.CodeInvalidValue, "must be a bare name, or a whole resource id: /subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Network/networkSecurityGroups/NAME")
	}
}

func azureOpenPort(s subject, item string) {
	ports, protocol, found := strings.Cut(item, "/")
	if !azurePorts.MatchString(ports) {
		s.fault(wire.CodeInvalidValue, "takes one port or range for each item, as in 443 or 30000-32767/tcp, not %s", s.quote(item))
	} else if found && !slices.Contains([]string{"tcp", "udp", "*"}, strings.ToLower(protocol)) {
		s.fault(wire.CodeInvalidValue, "takes tcp, udp or * as the protocol, as in 8472/udp, not %s", s.quote(item))
	}
}

func azurePrivateAddress(s subject, address string) {
	format("ip", "an IP address such as 10.0.0.4")(s, address)
	s.warn(wire.CodeSharedValue, sameForEveryMachine)
}

// azureRetirements warns also at the defaults, which ask for both.
func azureRetirements(c *checker) {
	if !c.has("managedDisks") {
		c.field("managedDisks").warnEvenAtDefault(wire.CodeRetired, "is off, so the driver asks for unmanaged disks, which Azure has retired: turn it on, with an availabilitySet of a new name if the old one exists")
	}
	if !c.has("noPublicIp") && !c.has("usePublicIpStandardSku") {
		c.field("usePublicIpStandardSku").warnEvenAtDefault(wire.CodeRetired, "is off, so the driver asks for a Basic public address, which Azure retired in September 2025: turn it on with staticPublicIp, or set noPublicIp")
	}
	if strings.EqualFold(c.text("environment"), "AzureGermanCloud") {
		c.field("environment").warn(wire.CodeRetired, "names a cloud that closed in 2021: use AzurePublicCloud with a German location")
	}
	if !strings.Contains(c.text("image"), "/") {
		c.publicImage("image")
	}
}

func azureStorageType(s subject, storageType string) {
	same := func(known string) bool { return strings.EqualFold(known, storageType) }
	managed, account := slices.ContainsFunc(s.Allowed, same), slices.ContainsFunc(azureAccountTypes, same)
	switch {
	case !managed && (!account || s.has("managedDisks")):
		s.fault(wire.CodeInvalidValue, "must be a type that can boot, %s, not %s", alternatives(s.Allowed), s.quote(storageType))
	case !account:
		s.needs("storageType", "managedDisks")
	}
}

func azureDiskSize(s subject, value string) {
	const largestDisk, largestBootDisk = 32767, 4095
	between(1, largestDisk)(s, value)
	gigabytes(largestBootDisk+1)(s, value)
}

func azureUser(s subject, user string) {
	if slices.Contains(azureReservedUsers, user) {
		s.fault(wire.CodeInvalidValue, "cannot be %s, which Azure reserves: choose another, such as azureuser", s.quote(user))
	}
}

func azureTag(s subject, key, _ string) {
	const forbidden = `<>%&\?/`
	if strings.ContainsAny(key, forbidden) {
		s.fault(wire.CodeInvalidValue, "cannot have any of %s in a key: rename %s", forbidden, s.quote(key))
	}
}
