package drivers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

var (
	harvesterNamespace = matches(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`, "the name of one namespace, in lower-case letters, digits and dashes")
	harvesterObject    = regexp.MustCompile(`^([a-z0-9.-]*/)?[a-z0-9.-]*$`)

	// What KubeVirt accepts.
	harvesterBuses  = []string{"virtio", "sata", "scsi", "usb"}
	harvesterModels = []string{"virtio", "e1000", "e1000e", "igb", "ne2k_pci", "pcnet", "rtl8139"}
)

func harvester() *Driver {
	oneDisk, oneNetwork := isUnset("diskInfo"), isUnset("networkInfo")
	pathInPod := caution(wire.CodeDoubtful, "is a path in Rancher's provisioning pod, which holds none of your files: remove it")
	return &Driver{
		Name: "harvester", Title: "Harvester",
		requestDefaults: harvesterRequestDefaults,
		otherImage:      "imageName",
		imageIn:         harvesterBootImage,
		rules:           harvesterRules,
		Fields: slices.Concat(
			group(MainGroup,
				text("vmNamespace", "Namespace", "The Harvester namespace that holds the VMs.").required().def("default").checked(harvesterNamespace),
				number("cpuCount", "CPUs", "How many virtual CPUs each VM has.").def("2").checked(positive),
				number("memorySize", "Memory", "The memory of each VM.").unit("GiB").def("4").checked(positive).checked(gigabytes(hugeMemory)),
				text("diskInfo", "Disks", `JSON with a list of "disks", each with a size in GiB and an imageName or a storageClassName. `+
					"A disk may also have bootOrder, bus, type and hotPlugAble.").control(ControlHarvesterDisks).checked(harvesterDisks).image(),
				text("networkInfo", "Networks", `JSON with a list of "interfaces", each with a networkName. `+
					"An interface may also have macAddress, model and type.").control(ControlHarvesterNetworks).checked(harvesterNetworks),
				sshUser("root").required(),
			),
			group("Cloud-init",
				multiline("userData", "User data", "A cloud-config, plain or in base64. It needs no header, and cannot be a script.").userData().checked(asArgument).checked(orBase64(harvesterUserData)),
				multiline("networkData", "Network data", "A cloud-init network configuration, plain or in base64.").userData().checked(asArgument).checked(orBase64(harvesterNetworkData)),
			),
			group("Hardware",
				text("cpuModel", "CPU model", "The CPU that guests see, such as host-passthrough.").driverOnly(),
				flag("cpuPinning", "CPU pinning", "Gives each virtual CPU a host CPU of its own.").driverOnly(),
				flag("isolateEmulatorThread", "Isolate emulator thread", "Gives the emulator one more host CPU of its own.").driverOnly(),
				number("reservedMemorySize", "Reserved memory", "The part of the memory that is kept from the guest. 0 or less leaves it to Harvester.").unit("MiB").def("-1").mayBeNegative(),
				flag("enableEfi", "EFI", "Boots with UEFI in place of BIOS.").driverOnly(),
				flag("enableSecureBoot", "Secure Boot", "Boots only signed code. Needs enableEfi.").driverOnly(),
				flag("enableTpm", "TPM", "Attaches a virtual TPM.").driverOnly(),
				text("vgpuInfo", "Virtual GPUs", `JSON with a list of "vGPURequests", each with a name and a deviceName.`).driverOnly().
					control(ControlJSON).checked(jsonDocument[harvesterGPUs](harvesterGPUsExample)),
				text("vmAffinity", "Affinity", "A Kubernetes Affinity that places the VMs, as JSON, plain or in base64.").
					control(ControlJSON).checked(orBase64(jsonDocument[affinity](affinityExample))),
			),
			group("SSH",
				sshPort().driverOnly(),
				text("sshPassword", "SSH password", "A password for the SSH user, which also turns on password logins.").secret(),
			),
			group("Credentials",
				multiline("kubeconfigContent", "Kubeconfig", "A kubeconfig for the Harvester cluster, plain or in base64.").driverOnly().secret().credential().address(),
				text("clusterId", "Cluster id", "Rancher's id for the Harvester cluster.").driverOnly().credential(),
				text("clusterType", "Cluster type", "Whether the Harvester cluster is imported into Rancher or external.").driverOnly().credential(),
			),
			group("One disk and one network",
				text("imageName", "Image", "The boot image, as name or namespace/name.").replacedBy("diskInfo").when(oneDisk).checked(harvesterReference),
				number("diskSize", "Disk size", "The size of the boot disk.").unit("GiB").def("0").replacedBy("diskInfo").when(oneDisk).checked(gigabytes(hugeDisk)),
				text("diskBus", "Disk bus", "The bus of the boot disk. Without it, virtio.").suggest("virtio", "sata", "scsi").replacedBy("diskInfo").when(oneDisk).checked(harvesterBus),
				text("networkName", "Network", "The network, as name or namespace/name.").replacedBy("networkInfo").when(oneNetwork).checked(harvesterReference),
				text("networkModel", "Interface model", "The network card that guests see. Without it, virtio.").
					suggest("virtio", "e1000", "e1000e", "pcnet", "rtl8139").replacedBy("networkInfo").when(oneNetwork).checked(harvesterModel),
			),
			group("Rarely needed",
				text("clusterName", "Guest cluster", "The cluster that the VMs belong to. Rancher supplies it.").driverOnly(),
				text("keyPairName", "Key pair", "A Harvester SSH key, as name or namespace/name. Needs sshPrivateKeyPath.").driverOnly().checked(harvesterReference),
				text("sshPrivateKeyPath", "Private key path", "Where the key of keyPairName lies in Rancher's provisioning pod.").driverOnly().checked(pathInPod),
				// Not meant for cloud-init text, but its name invites some, so it is hidden like it.
				text("cloudConfig", "Cloud-config path", "A path that Rancher fills in itself. For cloud-init text, use userData.").driverOnly().userData().checked(pathInPod),
				text("networkType", "Network type", "The driver does not use it.").driverOnly().checked(caution(wire.CodeNoEffect, "is ignored by the driver: remove it")),
			),
		),
	}
}

func harvesterRequestDefaults(values Values) Values {
	if values["imageName"].IsEmpty() || !values["diskInfo"].IsEmpty() {
		return Values{}
	}
	return Values{"diskSize": Text("40")}
}

func harvesterRules(c *checker) {
	c.either("diskInfo", "imageName")
	c.either("networkInfo", "networkName")
	c.needs("enableSecureBoot", "enableEfi")
	c.needs("isolateEmulatorThread", "cpuPinning")
	memory, _ := c.number("memorySize")
	if reserved, _ := c.number("reservedMemorySize"); memory > 0 && reserved/1024 >= memory {
		c.field("reservedMemorySize").fault(c.orIfSet(wire.CodeNeedsField, "memorySize", wire.CodeConflictingFields), "leaves the guest no memory: lower it, or raise memorySize, which is in GiB")
	}
	c.needs("keyPairName", "sshPrivateKeyPath")
	if size, ok := c.number("diskSize"); ok && size == 0 && c.has("imageName") && !c.has("diskInfo") {
		c.field("diskSize").fault(c.orIfSet(wire.CodeRequired, "diskSize", wire.CodeOutOfRange), "must be above 0 beside imageName: write the disk's size in GiB")
	}
}

func harvesterReference(s subject, reference string) {
	if !harvesterObject.MatchString(reference) {
		s.fault(wire.CodeInvalidValue, "must refer to an object as name or namespace/name, in lower case and never by its display name, not %s", s.quote(reference))
	}
}

func harvesterUserData(s subject, value string) {
	if strings.HasPrefix(value, shebang) {
		s.fault(wire.CodeInvalidValue, noScripts)
		return
	}
	s.cloudConfig(value, lastRepeatWins)
}

func harvesterBus(s subject, bus string) {
	if bus != "" && !slices.Contains(harvesterBuses, bus) {
		s.fault(wire.CodeInvalidValue, "takes %s as a disk's bus, not %s", alternatives(harvesterBuses), s.quote(bus))
	}
}

func harvesterModel(s subject, model string) {
	if model != "" && !slices.Contains(harvesterModels, model) {
		s.fault(wire.CodeInvalidValue, "takes %s as an interface's model, not %s", alternatives(harvesterModels), s.quote(model))
	}
}
