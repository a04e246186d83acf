package drivers

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

// openstackIDText tells an id from a name, without a say in its length.
var openstackIDText = regexp.MustCompile(`^[0-9A-Fa-f-]+$`)

func openstack() *Driver {
	extraVolume := isUnset("bootFromVolume")
	return &Driver{
		Name: "openstack", Title: "OpenStack",
		otherImage: "imageId",
		rules:      openstackRules,
		Fields: slices.Concat(
			group(MainGroup,
				text("authUrl", "Identity URL", "The URL of Keystone, such as https://keystone.example.com:5000/v3.").required().address().
					checked(format("http_url", "a URL that starts with https:// or http://")).checked(openstackAuthURL),
				text("region", "Region", "The name of the region, such as RegionOne.").required(),
				text("availabilityZone", "Availability zone", "The compute zone of the servers, such as nova.").required(),
				text("flavorName", "Flavor", "The size of each server, by name. Set this or flavorId.").checked(oneName),
				text("imageName", "Image", "The boot image, by name. Set this or imageId.").image(),
				text("netName", "Network", "The network to attach, by name. Cannot be combined with netId.").when(isUnset("novaNetwork")).checked(oneName),
				sshUser("root"),
			),
			group("Credentials",
				text("username", "User name", "The Keystone user."),
				text("password", "Password", "The password of that user.").secret().credential(),
				text("domainName", "Domain", "The domain of both the user and the project, by name."),
				text("tenantName", "Project", "The project that owns the servers, by name."),
				text("userDomainName", "User's domain", "The user's domain by name, if it is not the project's.").rivalOf("domainName", "domainId"),
				text("tenantDomainName", "Project's domain", "The project's domain by name, if it is not the user's.").rivalOf("domainName", "domainId"),
				// An application credential belongs to one user and one project, whatever the block says.
				text("applicationCredentialId", "Application credential id", "An application credential to use in place of a password.").rivalOf("applicationCredentialName", "username", "userId", "tenantName", "tenantId"),
				text("applicationCredentialName", "Application credential name", "The application credential by name, which also needs the user.").rivalOf("tenantName", "tenantId"),
				text("applicationCredentialSecret", "Application credential secret", "The secret of the application credential.").secret(),
			),
			group("Network",
				text("secGroups", "Security groups", "Names of security groups, separated by commas.").control(ControlCommaList).checked(eachCommaItem(openstackSecurityGroup)),
				text("floatingIpPool", "Floating IP pool", "The external network from which each server gets a floating address.").rancher("floatingipPool"),
				number("ipVersion", "IP version", "Which of a server's addresses the driver connects to.").def("4").oneOf("4", "6"),
				flag("novaNetwork", "Nova networking", "Uses the old Nova network API in place of Neutron."),
			),
			group("Storage",
				flag("bootFromVolume", "Boot from volume", "Boots from a new volume made from the image. Needs volumeSize."),
				number("volumeSize", "Volume size", "The size of the boot volume, or else of a second volume to create.").unit("GiB").def("0").checked(gigabytes(hugeDisk)),
				text("volumeType", "Volume type", "The Cinder type of the new volume."),
				text("volumeName", "Volume name", "The name of the second volume.").when(extraVolume),
				text("volumeId", "Existing volume", "The id of a volume to attach in place of a new one.").when(extraVolume, is("volumeSize", "0")).rivalOf("volumeSize").checked(openstackID).checked(caution(wire.CodeSharedValue, sameForEveryMachine)),
				text("volumeDevicePath", "Device path", "Where the second volume appears, such as /dev/vdb.").when(extraVolume),
			),
			group("Machine",
				bootScript("userDataFile", openstackUserDataLimit),
				flag("configDrive", "Config drive", "Delivers user data on a drive in place of the metadata service."),
				text("serverGroupName", "Server group", "The server group that decides placement, by name."),
				number("activeTimeout", "Start timeout", "How long to wait for a server to become active.").unit("seconds").def("200"),
			),
			group("SSH",
				sshPort(),
				text("keypairName", "Key pair", "An existing key pair. Without it, each machine gets a new one."),
				pemFile("privateKeyFile", "Private key", "The text of the private key of keypairName.", pemPrivateKey).secret(),
			),
			group("API connection",
				text("endpointType", "Endpoint type", "Which of the catalog's URLs to call.").oneOf("publicURL", "adminURL", "internalURL").address(),
				pemFile("cacert", "CA certificates", "The PEM text of the authorities that sign the API's certificates.", pemCertificate).address(),
				flag("insecure", "Skip certificate check", "Accepts any TLS certificate from the API.").address(),
			),
			group("Ids in place of names",
				text("flavorId", "Flavor id", "The flavor, in place of flavorName.").rivalOf("flavorName").checked(oneName),
				text("imageId", "Image id", "The image, in place of imageName.").rivalOf("imageName").checked(openstackID),
				text("netId", "Network id", "The network, in place of netName.").rivalOf("netName").checked(openstackID),
				text("serverGroupId", "Server group id", "The server group, in place of serverGroupName.").when(isUnset("serverGroupName")).rivalOf("serverGroupName").checked(openstackID),
				text("userId", "User id", "The user, in place of username.").driverOnly().rivalOf("username"),
				text("domainId", "Domain id", "The domain, in place of domainName.").rivalOf("domainName"),
				text("tenantId", "Project id", "The project, in place of tenantName.").rivalOf("tenantName"),
				text("userDomainId", "User's domain id", "The user's domain, in place of userDomainName.").rivalOf("userDomainName", "domainName", "domainId"),
				text("tenantDomainId", "Project's domain id", "The project's domain, in place of tenantDomainName.").rivalOf("tenantDomainName", "domainName", "domainId"),
			),
		),
	}
}

func openstackRules(c *checker) {
	c.mustHave("authUrl")
	openstackIdentity(c)
	c.either("flavorName", "flavorId")
	c.excludes("flavorName", "flavorId")
	c.either("imageName", "imageId")
	c.excludes("imageName", "imageId")
	c.excludes("netName", "netId")
	c.needs("keypairName", "privateKeyFile")
	c.needs("privateKeyFile", "keypairName")
	if size, ok := c.number("volumeSize"); ok && size == 0 {
		c.field("bootFromVolume").warn(wire.CodeDoubtful, "has no size for the volume, which most clouds refuse: set volumeSize")
	}
}

// openstackIdentity only warns, since an administrator can add these fields to the cloud credential.
func openstackIdentity(c *checker) {
	const unlessExtended = "which a stock cloud credential does not hold"
	hasAny := func(names ...string) bool { return slices.ContainsFunc(names, c.has) }
	switch {
	case !hasAny("username", "userId", "applicationCredentialId"):
		c.field("username").warnEvenAtDefault(wire.CodeDoubtful, "is empty, and Keystone needs a user, %s: set username, userId or applicationCredentialId", unlessExtended)
	case hasAny("applicationCredentialId", "applicationCredentialName"):
		if !c.has("applicationCredentialSecret") {
			c.field("applicationCredentialSecret").warnEvenAtDefault(wire.CodeDoubtful, "is empty, and the application credential needs its secret, %s: set it", unlessExtended)
		}
	case !hasAny("userId", "domainName", "domainId", "userDomainName", "userDomainId") && !strings.Contains(c.text("authUrl"), "/v2"):
		c.field("domainName").warnEvenAtDefault(wire.CodeDoubtful, "is empty, and Keystone v3 needs the user's domain, %s: set it, most often to Default", unlessExtended)
	}
}

func openstackAuthURL(s subject, address string) {
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil {
		s.fault(wire.CodeInvalidValue, "holds an account, which Keystone ignores and every viewer can read: move it to username and password")
	}
}

func openstackID(s subject, id string) {
	oneID(s, id)
	if !openstackIDText.MatchString(id) {
		s.warn(wire.CodeDoubtful, "takes a UUID, and %s looks like a name: look up its id", s.quote(id))
	}
}

func openstackSecurityGroup(s subject, name string) {
	if name == "" || name != strings.TrimSpace(name) {
		s.warn(wire.CodeDoubtful, "is split at each comma and not trimmed, so it names a group %s: remove the stray spaces and commas", s.quote(name))
	}
}
