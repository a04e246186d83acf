package drivers

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var azureResourceID = regexp.MustCompile(`(?i)^/subscriptions/.+/resourceGroups/.+/providers/.+/.+/.+$`)

func azure() *Driver {
	noZone, public := isUnset("availabilityZone"), isUnset("noPublicIp")
	return &Driver{
		Name: "azure", Title: "Microsoft Azure",
		rules: azureRules,
		Fields: slices.Concat(
			group(MainGroup,
				text("location", "Location", "The Azure region, such as westeurope.").def("westus"),
				text("resourceGroup", "Resource group", "The group that holds the VMs. The driver creates it if it is missing.").def("docker-machine"),
				text("size", "Size", "The VM size, such as Standard_D4s_v5.").def("Standard_D2_v2"),
				text("image", "Image", "A marketplace image as publisher:offer:sku:version, or the resource id of your own.").
					def("canonical:ubuntu-24_04-lts:server-gen1:latest").checked(azureImage).image(),
				number("diskSize", "Disk size", "The size of the operating system disk.").unit("GB").def("30"),
				flag("managedDisks", "Managed disks", "Uses managed disks in place of a storage account. An existing availability set must be of the same kind."),
			),
			group("Availability",
				number("availabilityZone", "Availability zone", "The number of one zone. Needs managedDisks and usePublicIpStandardSku.").checked(azureZone),
				text("availabilitySet", "Availability set", "The set that spreads the VMs over hardware. The driver creates it if it is missing.").def("docker-machine").when(noZone).rivalOf("availabilityZone"),
				number("faultDomainCount", "Fault domains", "How many fault domains a new availability set has.").def("3").when(noZone),
				number("updateDomainCount", "Update domains", "How many update domains a new availability set has.").def("5").when(noZone),
			),
			group("Network",
				text("vnet", "Virtual network", "The network's name, or resourceGroup:name for one in another group.").def("docker-machine-vnet"),
				text("subnet", "Subnet", "The name of the subnet in that network.").def("docker-machine"),
				text("subnetPrefix", "Subnet range", "The addresses of the subnet, as a CIDR block.").def("192.168.0.0/16").
					checked(format("cidr", "a CIDR block such as 10.0.0.0/24")),
				text("nsg", "Network security group", "The name or resource id of a group to share. Without it, each machine gets its own.").checked(azureSecurityGroup),
				list("openPorts", "Open ports", "Ports to open to the internet, each as 443 or 8472/udp.").singular("openPort").checked(azureOpenPort),
				flag("acceleratedNetworking", "Accelerated networking", "Turns on SR-IOV, for sizes that offer it."),
				flag("noPublicIp", "No public address", "Gives VMs no public IP address."),
				flag("usePrivateIp", "Connect by private address", "Reaches VMs at their private address, even if they have a public one."),
				flag("usePublicIpStandardSku", "Standard public address", "Uses the Standard SKU for public addresses, in place of Basic.").rancher("enablePublicIpStandardSku"),
				flag("staticPublicIp", "Static public address", "Keeps a VM's public address when it is stopped.").when(public),
				text("dns", "DNS label", "A DNS label for the public address. Fit only for a pool of one.").when(public).checked(caution(CodeSharedValue, sameForEveryMachine)),
				text("privateIpAddress", "Private address", "A fixed private IP address. Fit only for a pool of one.").checked(azurePrivateAddress),
			),
			group("Machine",
				bootScript("customData"),
				text("tags", "Tags", "Tags as key1,value1,key2,value2.").control(ControlCommaPairs).checked(commaPairs(subject.fault)),
				text("storageType", "Storage type", "The performance and redundancy of the disk.").def("Standard_LRS").
					suggest("Standard_LRS", "StandardSSD_LRS", "Premium_LRS", "StandardSSD_ZRS", "Premium_ZRS"),
				text("plan", "Purchase plan", "The terms of a paid marketplace image, as publisher:product:plan.").driverOnly().checked(azurePlan),
				sshUser("docker-user"),
			),
			group("Credentials",
				text("subscriptionId", "Subscription id", "The subscription that pays for the VMs.").secret().credential(),
				text("tenantId", "Tenant id", "The directory that holds the service principal.").secret().credential(),
				text("clientId", "Client id", "The application id of the service principal.").secret().credential(),
				text("clientSecret", "Client secret", "The password of the service principal.").secret().credential(),
				text("environment", "Cloud", `Which of Azure's clouds to use. The credential's choice counts only if this is "".`).def("AzurePublicCloud").credential().anyCase().
					oneOf("AzurePublicCloud", "AzureCloud", "AzureUSGovernmentCloud", "AzureUSGovernment", "AzureChinaCloud", "AzureGermanCloud", "AzureStackCloud").address(),
			),
			group("Rarely needed",
				dockerPort(),
				flag("privateAddressOnly", "Private address only", "Only the Terraform provider has this field, so it must be false. Use noPublicIp.").rancher(""),
			),
		),
	}
}

func azureRules(c *checker) {
	c.needs("availabilityZone", "managedDisks")
	c.needs("availabilityZone", "usePublicIpStandardSku")
	if c.has("privateAddressOnly") {
		c.field("privateAddressOnly").fault(CodeUnsupported, "does not exist in Rancher, so the VMs would get public addresses: set noPublicIp instead")
	}
	if strings.EqualFold(c.text("environment"), "AzureStackCloud") {
		c.field("environment").warn(CodeDoubtful, "asks for Azure Stack, which needs an environment file that Rancher's provisioning pod lacks: mount one, or choose another cloud")
	}
}

func azureZone(s subject, zone string) {
	if n, err := strconv.Atoi(zone); err != nil || n == 0 {
		s.fault(CodeInvalidValue, "must be the number of one zone, such as 1, not %s", s.quote(zone))
	}
}

func azureImage(s subject, image string) {
	if strings.Count(image, ":") != 3 && !strings.Contains(strings.ToLower(image), "/images/") {
		s.fault(CodeInvalidValue, "must be publisher:offer:sku:version, or a resource id that contains /images/, not %s", s.quote(image))
	}
}

func azurePlan(s subject, plan string) {
	if strings.Count(plan, ":") != 2 {
		s.fault(CodeInvalidValue, "must be publisher:product:plan, not %s", s.quote(plan))
	}
}

func azureSecurityGroup(s subject, nsg string) {
	if strings.Contains(nsg, "/") && !azureResourceID.MatchString(nsg) {
		s.fault(CodeInvalidValue, "must be a bare name, or a whole resource id: /subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Network/networkSecurityGroups/NAME")
	}
}

func azureOpenPort(s subject, item string) {
	if _, protocol, found := strings.Cut(item, "/"); found && !slices.Contains([]string{"tcp", "udp", "*"}, strings.ToLower(protocol)) {
		s.fault(CodeInvalidValue, "takes tcp, udp or * as the protocol, as in 8472/udp, not %s", s.quote(item))
	}
}

func azurePrivateAddress(s subject, address string) {
	format("ip", "an IP address such as 10.0.0.4")(s, address)
	s.warn(CodeSharedValue, sameForEveryMachine)
}
