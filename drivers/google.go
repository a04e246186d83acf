package drivers

import (
	"slices"
	"strings"
)

const googleScopes = "https://www.googleapis.com/auth/devstorage.read_only," +
	"https://www.googleapis.com/auth/logging.write," +
	"https://www.googleapis.com/auth/monitoring.write"

func google() *Driver {
	return &Driver{
		Name: "google", Title: "Google Compute Engine",
		rules: googleRules,
		Fields: slices.Concat(
			group(MainGroup,
				text("project", "Project", "The id of the Google Cloud project.").required(),
				text("zone", "Zone", "The zone's whole name, such as europe-west4-a.").required().def("us-central1-a"),
				text("machineType", "Machine type", "The size of each instance, such as n2-standard-4.").required().def("n1-standard-1"),
				text("machineImage", "Image", "The boot image, as project/global/images/name or its whole URL.").required().
					def("ubuntu-os-cloud/global/images/ubuntu-2204-jammy-v20220420").image(),
				number("diskSize", "Disk size", "The size of the boot disk.").required().unit("GB").def("10"),
				text("diskType", "Disk type", "The kind of boot disk, such as pd-balanced.").required().def("pd-standard").suggest("pd-standard", "pd-balanced", "pd-ssd"),
				text("network", "Network", "The name of the VPC network, or a path that contains /networks/.").required().def("default"),
			),
			group("Network",
				text("subNetwork", "Subnetwork", "The name of the subnetwork, or a path that contains /subnetworks/.").rancher("subnetwork"),
				text("address", "External address", "A reserved external IPv4 address, or its name. Fit only for a pool of one.").checked(caution(CodeSharedValue, sameForEveryMachine)),
				flag("useInternalIp", "Connect by internal address", "Reaches instances at their internal address, even if they have an external one."),
				flag("useInternalIpOnly", "No external address", "Gives instances no external address. Implies useInternalIp."),
				text("tags", "Network tags", "Tags that firewall rules and routes match, separated by commas.").control(ControlCommaList),
			),
			group("Firewall",
				text("internalFirewallRulePrefix", "Internal rule prefix", "Starts the name of the rule that lets nodes reach each other. Without it, the driver makes no such rule."),
				text("externalFirewallRulePrefix", "External rule prefix", "Starts the name of the rule that opens openPorts."),
				list("openPorts", "Open ports", "Ports to open to the internet, each as 443 or 8472/udp. Needs externalFirewallRulePrefix.").singular("openPort"),
			),
			group("Machine",
				bootScript("userData").rancher("userdata"),
				text("vmLabels", "Labels", "Labels as key1,value1,key2,value2.").control(ControlCommaPairs).checked(commaPairs(subject.warn)),
				flag("preemptable", "Preemptible", "Asks for cheaper instances that Google may stop.").rancher("preemptible"),
				text("scopes", "API scopes", "The OAuth scopes of the instances' service account, separated by commas.").def(googleScopes).control(ControlCommaList),
				text("username", "SSH user", "The account that the driver creates and logs in to.").def("docker-user"),
			),
			group("Rarely needed",
				flag("useExisting", "Use an existing instance", "Takes over an instance that already has the machine's name.").
					checked(caution(CodeDoubtful, "needs an instance that already has the random name that Rancher gives each machine: remove it")),
				multiline("authEncodedJson", "Service account key", "Works only in the cloud credential, so it must be empty here.").secret().credential(),
			),
		),
	}
}

func googleRules(c *checker) {
	c.mustHave("project")
	if c.has("authEncodedJson") {
		c.field("authEncodedJson").fault(CodeUnsupported, "works only in a cloud credential: move the key there, and remove it here")
	}
	if !c.has("useExisting") {
		c.needs("openPorts", "externalFirewallRulePrefix")
		c.excludes("address", "useInternalIpOnly")
	}
	if strings.Contains(c.text("network"), "/") && (c.has("internalFirewallRulePrefix") || c.has("externalFirewallRulePrefix")) {
		c.field("network").warn(CodeConflictingFields, "is a path, which the driver cannot put in a firewall rule: write the bare name, or remove the rule prefixes")
	}
}
