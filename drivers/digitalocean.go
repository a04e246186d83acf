package drivers

import (
	"regexp"
	"slices"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

var (
	digitaloceanTagName = matches(`^[\w:-]{1,255}$`, "made of tags of up to 255 letters, digits, colons, dashes and underscores")
	digitaloceanOldSize = regexp.MustCompile(`^\d+[mg]b$`)
)

func digitalocean() *Driver {
	return &Driver{
		Name: "digitalocean", Title: "DigitalOcean",
		requestDefaults: always("image", "ubuntu-22-04-x64"),
		rules:           digitaloceanRules,
		Fields: slices.Concat(
			group(MainGroup,
				text("region", "Region", "The slug of the data centre, such as ams3.").def("nyc3").checked(oneID),
				text("size", "Size", "The slug of the Droplet plan, such as s-4vcpu-8gb.").def("s-1vcpu-1gb").checked(oneID).checked(digitaloceanSize),
				text("image", "Image", "The slug of the operating system image.").def("ubuntu-20-04-x64").image().checked(oneID),
			),
			group("Network",
				flag("privateNetworking", "Private networking", "Gives each Droplet a private address as well."),
				flag("ipv6", "IPv6", "Gives each Droplet a public IPv6 address."),
			),
			group("Machine",
				bootScript("userdata", digitaloceanUserDataLimit),
				text("tags", "Tags", "Tags for each Droplet, separated by commas.").control(ControlCommaList).checked(eachCommaItem(digitaloceanTag)),
				flag("monitoring", "Monitoring", "Installs DigitalOcean's metrics agent."),
				flag("backups", "Backups", "Turns on DigitalOcean's paid backups."),
			),
			group("SSH",
				sshUser("root"),
				sshPort(),
				text("sshKeyFingerprint", "Key fingerprint", "Picks a key that the account already has. Without it, each machine gets a new key.").secret(),
				pemFile("sshKeyContents", "Private key", "The text of the private key that sshKeyFingerprint picks.", pemPrivateKey).secret(),
			),
			group("Credentials",
				text("accessToken", "Access token", "A DigitalOcean API token with write access.").secret().credential(),
			),
		),
	}
}

func digitaloceanRules(c *checker) {
	c.needs("sshKeyContents", "sshKeyFingerprint")
	c.publicImage("image")
}

func digitaloceanSize(s subject, size string) {
	if digitaloceanOldSize.MatchString(size) {
		s.warn(wire.CodeRetired, "is a plan of the first generation, which DigitalOcean no longer lists: choose one like s-2vcpu-4gb")
	}
}

func digitaloceanTag(s subject, tag string) {
	if tag = strings.TrimSpace(tag); tag != "" { // as the driver does
		digitaloceanTagName(s, tag)
	}
}
