package drivers

import (
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

// nutanixLineBreaks is what the driver does to cloudInit before it parses it.
var nutanixLineBreaks = strings.NewReplacer(`\n`, "\n", `\r`, "\r")

func nutanix() *Driver {
	return &Driver{
		Name: "nutanix", Title: "Nutanix",
		rules: nutanixRules,
		Fields: slices.Concat(
			group(MainGroup,
				text("cluster", "Cluster", "The name of the Nutanix cluster that runs the VMs.").required(),
				text("vmImage", "Image", "The name of the disk image to boot from.").required().image(),
				list("vmNetworks", "Networks", "Subnets by name or UUID. Those given by UUID are attached first.").singular("vmNetwork").required().checked(oneName),
				number("vmCpus", "CPUs", "How many virtual CPUs each VM has.").def("2").checked(positive),
				number("vmMem", "Memory", "The memory of each VM.").unit("MiB").def("2048").checked(positive).checked(megabytes),
				number("vmImageSize", "Boot disk size", "The size to grow the boot disk to. 0 keeps the image's size.").unit("GiB").def("0").checked(gigabytes(hugeDisk)),
			),
			group("Hardware",
				number("vmCores", "Cores for each CPU", "How many cores each virtual CPU has.").def("1").checked(positive),
				flag("vmCpuPassthrough", "CPU passthrough", "Shows VMs the host's own CPU features."),
				text("bootType", "Firmware", "How the VMs boot.").def("legacy").oneOf("legacy", "uefi"),
				list("vmGpus", "GPUs", "The device name of each GPU to attach.").singular("vmGpu").checked(nutanixGPU),
				flag("vmSerialPort", "Serial port", "Attaches a serial port."),
			),
			group("Extra disk",
				text("storageContainer", "Storage container", "The UUID of the container for a second disk."),
				number("diskSize", "Disk size", "The size of the second disk.").unit("GiB").def("0").when(isSet("storageContainer")).checked(gigabytes(hugeDisk)),
			),
			group("Machine",
				multiline("cloudInit", "Cloud-init", `A cloud-config, starting with #cloud-config. The driver turns each \n and \r in it into a line break.`).
					userData().checked(asArgument).checked(nutanixCloudInit),
				text("project", "Project", "The name of the Prism project that owns the VMs."),
				list("vmCategories", "Categories", "Categories to assign, each as key=value.").control(ControlKeyValues).checked(nutanixCategory),
			),
			group("Credentials",
				text("endpoint", "Prism Central", "The host name or address of Prism Central.").address().credential().checked(bareHost("port")),
				text("port", "Port", `The port of Prism Central. The credential's port counts only if this is "".`).def("9440").address().credential().checked(portNumber),
				text("username", "User name", "The Prism Central account.").credential(),
				text("password", "Password", "The password of that account.").secret().credential(),
				flag("insecure", "Skip certificate check", "Accepts any TLS certificate from Prism Central.").address(),
			),
			group("Rarely needed",
				number("timeout", "Timeout", "Meant as the longest wait for a VM, but the driver always waits 300 seconds.").unit("seconds").def("300").
					checked(caution(wire.CodeNoEffect, "is ignored, as the driver always waits 300 seconds: remove it")),
			),
		),
	}
}

func nutanixRules(c *checker) {
	c.mustHave("cluster", "vmImage", "vmNetworks")
	container := c.field("storageContainer")
	switch size, ok := c.number("diskSize"); {
	case !ok, !c.has("storageContainer"):
	case size == 0:
		container.warn(wire.CodeNoEffect, "is ignored without a size for the extra disk: set diskSize too, or remove it")
	default:
		format("uuid_rfc4122", "the container's UUID")(container, c.text("storageContainer"))
	}
}

func nutanixCloudInit(s subject, value string) {
	switch {
	case strings.HasPrefix(value, shebang):
		s.fault(wire.CodeInvalidValue, noScripts)
	case !strings.HasPrefix(value, cloudConfigHeader):
		s.fault(wire.CodeInvalidValue, "must start with %s: %s", cloudConfigHeader, headerAdvice(value))
	default:
		text := nutanixLineBreaks.Replace(value)
		s.headerAlone(text)
		root, _ := s.yamlRoot(text) // the driver edits the syntax tree, and decodes nothing
		for i := 0; root != nil && i < len(root.Content); i += 2 {
			if key := root.Content[i].Value; slices.Contains(hostNameKeys, key) && root.Content[i+1].Value != "" {
				s.warn(wire.CodeSharedValue, "sets with %s %s", key, oneHostName)
			}
		}
	}
}

func nutanixCategory(s subject, item string) {
	if !strings.Contains(item, "=") {
		s.fault(wire.CodeInvalidValue, "takes key=value for each item, not %s", s.quote(item))
	}
}

func nutanixGPU(s subject, name string) {
	if name == "" {
		s.fault(wire.CodeInvalidValue, "has an empty item: name a GPU, or remove the item")
	}
}
