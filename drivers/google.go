package drivers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

const googleScopes = "https://www.googleapis.com/auth/devstorage.read_only," +
	"https://www.googleapis.com/auth/logging.write," +
	"https://www.googleapis.com/auth/monitoring.write"

var (
	googleProject     = matches(`^[a-z0-9][a-z0-9.:-]*$`, "the project's id, in lower case, and not its display name")
	googleZone        = matches(`^[a-z0-9]+(-[a-z0-9]+){2,}$`, "one zone with its region and letter, such as europe-west4-a")
	googleMachineType = matches(`^[a-z0-9]+(-[a-z0-9]+)+$`, "the bare name of one type, such as n2-standard-4")
	googleDiskType    = matches(`^(pd|hyperdisk)-[a-z-]+$`, "the bare name of a type that can boot, such as pd-balanced or hyperdisk-balanced")
	googleNetwork     = matches(`^[a-z][a-z0-9-]*$|/(sub)?networks/[a-z][a-z0-9-]*$`, "one name in lower-case letters, digits and dashes, or its whole path")
	googleRulePrefix  = matches(`^[a-z][a-z0-9-]*$`, "lower-case letters, digits and dashes, starting with a letter")
	googleTag         = matches(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`, "made of tags of up to 63 lower-case letters, digits and dashes that start with a letter")

	googleLabels     = tagRules{most: 64, longestKey: 63, longestValue: 63, odd: subject.warn, pair: googleLabel}
	googleLabelKey   = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\pN_-]*$`)
	googleLabelValue = regexp.MustCompile(`^[\p{Ll}\p{Lo}\pN_-]*$`)

	// Only the projects of Google's public images say by a name which release it is.
	googlePublicImage = regexp.MustCompile(`(^|/)(ubuntu-os|debian|centos)-cloud/`)
)

func google() *Driver {
	return &Driver{
		Name: "google", Title: "Google Compute Engine",
		rules: googleRules,
		Fields: slices.Concat(
			group(MainGroup,
				text("project", "Project", "The id of the Google Cloud project.").required().checked(googleProject),
				text("zone", "Zone", "The zone's whole name, such as europe-west4-a.").required().def("us-central1-a").checked(googleZone),
				text("machineType", "Machine type", "The size of each instance, such as n2-standard-4.").required().def("n1-standard-1").checked(googleMachineType),
				text("machineImage", "Image", "The boot image, as project/global/images/name or its whole URL.").required().
					def("ubuntu-os-cloud/global/images/ubuntu-2204-jammy-v20220420").image().checked(googleImage),
				number("diskSize", "Disk size", "The size of the boot disk.").required().unit("GB").def("10").checked(googleDiskSize),
				text("diskType", "Disk type", "The kind of boot disk, such as pd-balanced.").required().def("pd-standard").suggest("pd-standard", "pd-balanced", "pd-ssd").checked(googleDiskType),
				text("network", "Network", "The name of the VPC network, or a path that contains /networks/.").required().def("default").checked(googleNetwork),
			),
			group("Network",
				text("subNetwork", "Subnetwork", "The name of the subnetwork, or a path that contains /subnetworks/.").rancher("subnetwork").checked(googleNetwork),
				text("address", "External address", "A reserved external IPv4 address, or its name. Fit only for a pool of one.").checked(caution(wire.CodeSharedValue, sameForEveryMachine)),
				flag("useInternalIp", "Connect by internal address", "Reaches instances at their internal address, even if they have an external one."),
				flag("useInternalIpOnly", "No external address", "Gives instances no external address. Implies useInternalIp."),
				text("tags", "Network tags", "Tags that firewall rules and routes match, separated by commas.").control(ControlCommaList).checked(eachCommaItem(googleTag)),
			),
			group("Firewall",
				text("internalFirewallRulePrefix", "Internal rule prefix", "Starts the name of the rule that lets nodes reach each other. Without it, the driver makes no such rule.").checked(googleRulePrefix),
				text("externalFirewallRulePrefix", "External rule prefix", "Starts the name of the rule that opens openPorts.").checked(googleRulePrefix),
				list("openPorts", "Open ports", "Ports to open to the internet, each as 443 or 8472/udp. Needs externalFirewallRulePrefix.").singular("openPort"),
			),
			group("Machine",
				bootScript("userData", googleUserDataLimit).rancher("userdata"),
				text("vmLabels", "Labels", "Labels as key1,value1,key2,value2.").control(ControlCommaPairs).checked(googleLabels.check),
				flag("preemptable", "Preemptible", "Asks for cheaper instances that Google may stop.").rancher("preemptible"),
				text("scopes", "API scopes", "The OAuth scopes of the instances' service account, separated by commas.").def(googleScopes).control(ControlCommaList).checked(eachCommaItem(googleScope)),
				text("username", "SSH user", "The account that the driver creates and logs in to.").def("docker-user"),
			),
			group("Rarely needed",
				flag("useExisting", "Use an existing instance", "Takes over an instance that already has the machine's name.").
					checked(caution(wire.CodeDoubtful, "needs an instance that already has the random name that Rancher gives each machine: remove it")),
				multiline("authEncodedJson", "Service account key", "Works only in the cloud credential, so it must be empty here.").secret().credential(),
			),
		),
	}
}

func googleRules(c *checker) {
	c.mustHave("project")
	if googlePublicImage.MatchString(c.text("machineImage")) {
		c.publicImage("machineImage")
	}
	if c.has("authEncodedJson") {
		c.field("authEncodedJson").fault(wire.CodeUnsupported, "works only in a cloud credential: move the key there, and remove it here")
	}
	if !c.has("useExisting") {
		c.needs("openPorts", "externalFirewallRulePrefix")
		c.excludes("address", "useInternalIpOnly")
	}
	if strings.Contains(c.text("network"), "/") && (c.has("internalFirewallRulePrefix") || c.has("externalFirewallRulePrefix")) {
		c.field("network").warn(wire.CodeConflictingFields, "is a path, which the driver cannot put in a firewall rule: write the bare name, or remove the rule prefixes")
	}
}

// googleImage knows that the driver puts projectsURL before the value, unless it is there.
func googleImage(s subject, image string) {
	const projectsURL = "https://www.googleapis.com/compute/v1/projects/"
	path := strings.TrimPrefix(image, projectsURL)
	if first, _, _ := strings.Cut(path, "/"); strings.Count(path, "/") < 2 || slices.Contains([]string{"", "projects", "global", "https:"}, first) {
		s.fault(wire.CodeInvalidValue, "must start with the image's project, as in debian-cloud/global/images/family/debian-12, not %s", s.quote(image))
	}
}

func googleDiskSize(s subject, value string) {
	const smallestImage, largestDisk = 10, 65536
	between(0, largestDisk)(s, value)
	gigabytes(hugeDisk)(s, value)
	if n, _ := parseInteger(value); n > 0 && n < smallestImage {
		s.warn(wire.CodeOutOfRange, "is below the %d GB that public images need: raise it", smallestImage)
	}
}

func googleLabel(s subject, key, value string) {
	if !googleLabelKey.MatchString(key) || !googleLabelValue.MatchString(value) {
		s.fault(wire.CodeInvalidValue, "takes lower-case letters, digits, dashes and underscores, and a key starts with a letter: correct %s or its value", s.quote(key))
	}
}

func googleScope(s subject, scope string) {
	if !strings.HasPrefix(scope, "https://") {
		s.warn(wire.CodeDoubtful, "takes whole URLs, and only gcloud knows short names like %s: put https://www.googleapis.com/auth/ before it", s.quote(scope))
	}
}
