package drivers

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

const ec2LargestVolume = 65536

var (
	ec2ZoneSuffix = regexp.MustCompile(`^([a-z]|-[a-z0-9-]+)$`) // a Local Zone's is like -lax-1a
	ec2FullZone   = regexp.MustCompile(`^[a-z]+(?:-[a-z]+)+-\d+([a-z]|-[a-z0-9-]+)$`)
	ec2IDSuffix   = regexp.MustCompile(`^[A-Za-z0-9-]+$`)

	ec2InstanceType = onAWS(matches(`^[a-z0-9-]+\.[a-z0-9-]+$`, "one family and size in lower case, such as m6i.large"))
	ec2Profile      = onAWS(matches(`^[\w+=,.@-]{1,128}$`, "the profile's name and not its ARN, in letters, digits and _+=,.@-"))

	// AWS allows 50 tags, and the driver adds Name.
	ec2Tags = tagRules{most: 49, longestKey: 128, longestValue: 256, odd: subject.fault, pair: ec2Tag, repeatsFail: true}
)

func ec2Rules(c *checker) {
	ec2Placement(c)
	if volumeType := c.text("volumeType"); Placeholder(volumeType) == "" {
		onAWS(ec2VolumeType)(c.field("volumeType"), volumeType)
	}
	c.needs("insecureTransport", "endpoint")
	c.needs("keypairName", "sshKeyContents")
	c.needs("sshKeyContents", "keypairName")
	if count, ok := c.number("ipv6AddressCount"); ok && count < 1 && c.has("ipv6AddressOnly") {
		c.field("ipv6AddressOnly").fault(c.orIfSet(wire.CodeNeedsField, "ipv6AddressCount", wire.CodeConflictingFields), "needs an address to use: set ipv6AddressCount to 1 or more")
	}
	if !c.has("encryptEbsVolume") {
		c.field("kmsKey").warn(wire.CodeNoEffect, "names a key for volumes that are not encrypted: set encryptEbsVolume too")
	}
}

func ec2Placement(c *checker) {
	region, zone := c.text("region"), c.text("zone")
	listed := slices.Contains(ec2Regions, region)
	if c.has("endpoint") {
		if !listed && !c.has("ami") {
			c.field("ami").fault(wire.CodeRequired, "is needed, as the driver has no default image for this region: set it")
		}
		if ec2ZoneSuffix.MatchString(zone) {
			c.field("endpoint").warn(wire.CodeDoubtful, "makes the driver take zone as the zone's whole name: write zone as eu-west-1b, not b")
		}
		return
	}
	if s := c.field("region"); ec2FullZone.MatchString(region) {
		s.fault(wire.CodeInvalidValue, "is the name of a zone, %s: move its end to zone", s.quote(region))
	} else if !listed {
		s.warn(wire.CodeDoubtful, "%s is not one that Paddock knows the driver to accept: check the spelling, or set endpoint for a new region", s.quote(region))
	}
	s := c.field("zone")
	if full := ec2FullZone.FindStringSubmatch(zone); full != nil {
		s.fault(wire.CodeInvalidValue, "must leave out the region, which the driver puts before it: write %s", s.quote(full[1]))
	} else if zone != "" && !ec2ZoneSuffix.MatchString(zone) {
		s.fault(wire.CodeInvalidValue, "is appended to region, so it must be a lower-case letter such as b, not %s", s.quote(zone))
	}
}

func ec2SecurityGroup(s subject, name string) {
	if strings.HasPrefix(name, "sg-") {
		s.fault(wire.CodeInvalidValue, "takes names, and %s is an id: write the group's name", s.quote(name))
	} else if strings.Contains(name, ",") {
		s.warn(wire.CodeDoubtful, "reads %s as the name of one group, which the driver would create: give each group an item of its own", s.quote(name))
	}
}

func ec2OpenPort(s subject, item string) {
	port, _, _ := strings.Cut(item, "/")
	if n, err := strconv.Atoi(port); err != nil || n < -1 || n > 65535 { // -1 is every ICMP type
		s.fault(wire.CodeInvalidValue, "takes one port for each item, as in 443 or 8472/udp, not %s", s.quote(item))
	}
}

// onAWS keeps a rule of AWS's own from the other clouds that offer its API.
func onAWS(check fieldCheck) fieldCheck {
	return func(s subject, value string) {
		if endpoint := s.text("endpoint"); endpoint == "" || strings.Contains(endpoint, ".amazonaws.com") {
			check(s, value)
		}
	}
}

// ec2ID checks which kind of thing an id names. Its length is AWS's to change.
func ec2ID(prefix string) fieldCheck {
	return onAWS(func(s subject, id string) {
		if suffix, found := strings.CutPrefix(id, prefix); !found || !ec2IDSuffix.MatchString(suffix) {
			s.fault(wire.CodeInvalidValue, "must be one id that starts with %s, not %s", prefix, s.quote(id))
		}
	})
}

func ec2Tag(s subject, key, _ string) {
	switch {
	case key == "Name":
		s.fault(wire.CodeInvalidValue, "cannot have the key Name, which the driver sets to each machine's name: remove that pair")
	case strings.HasPrefix(strings.ToLower(key), "aws:"):
		s.fault(wire.CodeInvalidValue, "cannot have the key %s, as AWS keeps the prefix aws: for itself: rename it", s.quote(key))
	}
}

func ec2VolumeType(s subject, volumeType string) {
	size, _ := s.number("rootSize")
	largest := map[string]int64{"standard": 1024, "gp2": 16384, "io1": 16384}[volumeType]
	switch {
	case !s.allows(volumeType):
		s.fault(wire.CodeInvalidValue, "must be a type that can boot, %s, not %s", alternatives(s.Allowed), s.quote(volumeType))
	case largest > 0 && size > largest && size <= ec2LargestVolume:
		s.field("rootSize").fault(s.orIfSet(wire.CodeNeedsField, "volumeType", wire.CodeOutOfRange), "is more than the %d GB that this volumeType holds: lower it, or set volumeType to gp3", largest)
	case strings.HasPrefix(volumeType, "io"):
		s.warn(wire.CodeDoubtful, "needs a number of IOPS, which the driver cannot set, so it works only if the AMI has one: use gp3")
	}
}

func ec2SpotPrice(s subject, price string) {
	const lowest = 0.001
	format("numeric", "a decimal number such as 0.25")(s, price)
	if n, err := strconv.ParseFloat(price, 64); err == nil && n < lowest {
		s.fault(wire.CodeOutOfRange, "must be at least %v: write the most that an hour may cost", lowest)
	}
}

func ec2BlockDuration(s subject, value string) {
	switch minutes, _ := parseInteger(value); {
	case minutes%60 != 0, minutes > 360:
		s.fault(wire.CodeOutOfRange, "must be a multiple of 60 up to 360, not %s", s.quote(value))
	case minutes > 0:
		s.warn(wire.CodeRetired, "asks for a reserved duration, which AWS stopped offering in 2022: remove it")
	}
}
