package drivers

import "slices"

func digitalocean() *Driver {
	return &Driver{
		Name: "digitalocean", Title: "DigitalOcean",
		requestDefaults: always("image", "ubuntu-22-04-x64"),
		rules:           func(c *checker) { c.needs("sshKeyContents", "sshKeyFingerprint") },
		Fields: slices.Concat(
			group(MainGroup,
				text("region", "Region", "The slug of the data centre, such as ams3.").def("nyc3"),
				text("size", "Size", "The slug of the Droplet plan, such as s-4vcpu-8gb.").def("s-1vcpu-1gb"),
				text("image", "Image", "The slug of the operating system image.").def("ubuntu-20-04-x64").image(),
			),
			group("Network",
				flag("privateNetworking", "Private networking", "Gives each Droplet a private address as well."),
				flag("ipv6", "IPv6", "Gives each Droplet a public IPv6 address."),
			),
			group("Machine",
				bootScript("userdata"),
				text("tags", "Tags", "Tags for each Droplet, separated by commas.").control(ControlCommaList),
				flag("monitoring", "Monitoring", "Installs DigitalOcean's metrics agent."),
				flag("backups", "Backups", "Turns on DigitalOcean's paid backups."),
			),
			group("SSH",
				sshUser("root"),
				sshPort(),
				text("sshKeyFingerprint", "Key fingerprint", "Picks a key that the account already has. Without it, each machine gets a new key.").secret(),
				file("sshKeyContents", "Private key", "The text of the private key that sshKeyFingerprint picks.").secret(),
			),
			group("Credentials",
				text("accessToken", "Access token", "A DigitalOcean API token with write access.").secret().credential(),
			),
		),
	}
}
