package drivers

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

// vsphereAddressKey finds the usual keys for a guest's own address, and not its gateway's or name server's.
var vsphereAddressKey = regexp.MustCompile(`^(guestinfo\.)?(interface\.\d+\.)?ip(\.\d+)?[._]?(addr|address)?$`)

func vsphere() *Driver {
	transports := []string{"iso", "com.vmware.guestInfo"}
	policies := []string{"dhcp", "fixed", "transient", "fixedAllocated"}
	legacy, cloned, vApp := is("creationType", "legacy"), isNot("creationType", "legacy"), is("vappTransport", transports...)
	return &Driver{
		Name: "vsphere", Title: "VMware vSphere", RancherName: "vmwarevsphere",
		requestDefaults: always("creationType", "template"),
		otherImage:      "boot2dockerUrl",
		rules:           vsphereRules,
		Fields: slices.Concat(
			group(MainGroup,
				text("creationType", "Creation method", "What each VM is made from: another VM, a template, a content library's item, or (legacy) a boot ISO.").
					def("legacy").oneOf("template", "vm", "library", "legacy"),
				text("cloneFrom", "Clone from", "The inventory path of the template or VM, or the name of the library's item.").when(cloned).image().checked(vspherePath),
				text("contentLibrary", "Content library", "The name of the library that holds cloneFrom.").when(is("creationType", "library")),
				text("datacenter", "Data center", "The inventory path of the data center. Needed if vCenter has several.").checked(vspherePath),
				list("networks", "Networks", "The network of each interface, in order. Without any, VM Network.").singular("network").checked(vspherePath),
				number("cpuCount", "CPUs", "How many virtual CPUs each VM has.").def("2"),
				number("memorySize", "Memory", "The memory of each VM.").unit("MB").def("2048").checked(megabytes).checked(vsphereMemory),
				number("diskSize", "Disk size", "The size of the first disk. A size below the template's has no effect.").unit("MB").def("20480").checked(megabytes),
			),
			group("Placement",
				text("datastoreCluster", "Datastore cluster", "The inventory path of a datastore cluster, which then picks the datastore.").checked(vspherePath),
				text("datastore", "Datastore", "The inventory path of the datastore for the disks.").when(isUnset("datastoreCluster")).rivalOf("datastoreCluster").checked(vspherePath),
				text("pool", "Resource pool", "The inventory path of the resource pool.").checked(vspherePath),
				text("hostsystem", "Host", "The inventory path of one host to run on. Leave it empty to let DRS choose.").checked(vspherePath),
				text("folder", "Folder", "The existing VM folder to put the VMs in.").checked(vspherePath),
			),
			group("Machine",
				bootScript("cloudConfig", noUserDataLimit).when(cloned).checkedOnly(vsphereCloudConfig),
				text("os", "Operating system", "The kind of system on the template.").def("linux").oneOf("linux", "windows").anyCase(),
				// guestinfo.userdata here, and user-data and password among the vApp properties, configure the guest.
				list("cfgparams", "Advanced parameters", "VM settings, each as key=value, such as disk.enableUUID=TRUE.").singular("cfgparam").control(ControlKeyValues).userData().checked(vsphereSetting),
				list("tags", "Tags", "The ids of tags to attach, which start with urn:vmomi:InventoryServiceTag.").rancher("tag"),
				list("customAttributes", "Custom attributes", "Attributes, each as key=value, where key is the attribute's number.").
					rancher("customAttribute").control(ControlKeyValues).checked(vsphereAttribute),
				number("gracefulShutdownTimeout", "Shutdown timeout", "How long a guest gets to shut down before it is removed. 0 powers it off at once.").unit("seconds").def("0"),
			),
			group("vApp",
				text("vappTransport", "Transport", "How the guest receives its OVF environment. Turns the other vApp settings on.").suggest(transports...).checked(vsphereChoice),
				text("vappIpAllocationPolicy", "IP allocation", "How the vApp gets its addresses.").rancher("vappIpallocationpolicy").
					suggest(policies...).when(vApp).checked(vsphereChoice),
				text("vappIpProtocol", "IP protocol", "The kind of those addresses. Without it, IPv4.").rancher("vappIpprotocol").
					suggest("IPv4", "IPv6").when(vApp, is("vappIpAllocationPolicy", policies...)).checked(vsphereChoice),
				list("vappProperties", "Properties", "OVF properties, each as key=value.").singular("vappProperty").control(ControlKeyValues).when(vApp).userData().checked(vsphereSetting),
			),
			group("SSH",
				sshUser("docker"),
				text("sshUserGroup", "SSH user's group", "The group that the SSH user is put in.").def("staff"),
				sshPort(),
				text("sshPassword", "SSH password", "The SSH user's password, with which the driver puts its key on a boot ISO.").def("tcuser").secret(),
			),
			group("Credentials",
				text("vcenter", "vCenter", "The host name or address of vCenter or ESXi.").address().credential().checked(bareHost("vcenterPort")),
				port("vcenterPort", "Port", `The port of vCenter. The credential's port counts only if this is "".`).def("443").address().credential(),
				text("username", "User name", "The vSphere account.").credential(),
				text("password", "Password", "The password of that account.").secret().credential(),
			),
			group("Legacy",
				text("boot2dockerUrl", "Boot ISO", "The URL of the ISO to boot from.").when(legacy).rivalOf("cloneFrom"),
				// Not meant for cloud-init text, but it often gets some, so it is hidden like it.
				text("cloudinit", "Cloud-init URL", "The URL from which the boot ISO loads its cloud-config. For the text itself, use cloudConfig.").userData().when(legacy).rivalOf("cloudConfig"),
			),
		),
	}
}

func vsphereRules(c *checker) {
	creationType := c.field("creationType")
	switch c.text("creationType") {
	case "legacy":
		if strings.EqualFold(c.text("os"), "windows") {
			c.field("os").fault(c.orIfSet(wire.CodeNeedsField, "creationType", wire.CodeConflictingFields), "cannot be windows when creationType is legacy: clone a template instead")
		}
		if !c.values["creationType"].IsEmpty() { // Rancher's default, but not a request's
			creationType.warnEvenAtDefault(wire.CodeBlocksJoin, "is legacy, which does not deliver Rancher's bootstrap script, so nodes are unlikely to join: use template, vm or library")
		}
		if c.has("cloudinit") && validate.Var(c.text("cloudinit"), "url") != nil {
			c.field("cloudinit").warn(wire.CodeNoEffect, "is ignored unless it is a URL: write one, or remove it")
		}
		return
	case "library":
		if !c.has("contentLibrary") {
			creationType.warn(wire.CodeDoubtful, "looks for cloneFrom in a library that is not named: set contentLibrary")
		}
	}
	if !c.has("cloneFrom") {
		c.field("cloneFrom").fault(wire.CodeRequired, "is needed unless creationType is legacy: name the template, VM or library item")
	}
}

// vsphereCloudConfig adds what the driver assumes when it puts its SSH user in.
func vsphereCloudConfig(s subject, value string) {
	config := s.bootScript(value)
	if s.text("creationType") == "legacy" {
		return
	}
	for _, key := range []string{"users", "groups"} {
		if section, found := config.member(key); found && !section.isList() {
			s.fault(wire.CodeInvalidValue, "must hold %s as a list, for the driver adds an item to it: start each item with a dash, or remove the key", key)
		}
	}
}

func vsphereAttribute(s subject, item string) {
	key, _, found := strings.Cut(item, "=")
	if _, err := strconv.Atoi(key); err != nil || !found {
		s.fault(wire.CodeInvalidValue, "takes the attribute's number and a value for each item, as in 101=finance, not %s", s.quote(item))
	}
}

// vsphereChoice only warns, since the driver passes over a vApp value that it does not know.
func vsphereChoice(s subject, value string) {
	if !s.allows(value) {
		s.warn(wire.CodeNoEffect, "is ignored unless it is exactly %s: correct it, or remove it", alternatives(s.Allowed))
	}
}

// vspherePath warns of a short name. The driver finds it, but Rancher's dashboard does not.
func vspherePath(s subject, path string) {
	libraryItem := s.Name == "cloneFrom" && s.text("creationType") == "library"
	objectID := strings.Contains(path, ":") // such as Network:network-7
	if !strings.HasPrefix(path, "/") && !libraryItem && !objectID {
		s.warn(wire.CodeDoubtful, "has the short name %s, in whose place Rancher's dashboard saves another value at its next edit, replacing the machines: write the whole inventory path, from /", s.quote(path))
	}
}

func vsphereMemory(s subject, value string) {
	if n, _ := parseInteger(value); n%4 != 0 {
		s.fault(wire.CodeInvalidValue, "must be a multiple of 4 MB, such as 4096, not %s", s.quote(value))
	}
}

// vsphereSetting reads one key=value that the guest may be configured by.
func vsphereSetting(s subject, item string) {
	key, value, found := strings.Cut(strings.ToLower(item), "=")
	address, _, _ := strings.Cut(value, "/")
	_, notAnAddress := netip.ParseAddr(address)
	switch {
	case !found:
		s.warn(wire.CodeDoubtful, "has an item without =, which sets a key to nothing: write each as key=value")
	case value == "", strings.Contains(value, "${"): // vCenter fills these in for each VM
	case key == "hostname", key == "guestinfo.hostname":
		s.warn(wire.CodeSharedValue, "sets %s", oneHostName)
	case notAnAddress == nil && vsphereAddressKey.MatchString(key):
		s.warn(wire.CodeSharedValue, "sets %s", oneAddress)
	}
}
