package drivers

import (
	"regexp"

	"github.com/paddock/paddock/client/wire"
)

// endedRelease finds, in the name of a cloud's public image, a release that gets no more
// updates: Ubuntu up to 20.04 and its interim releases since, CentOS up to 8, Debian up to 10.
var endedRelease = regexp.MustCompile(`(?i)(ubuntu([a-z:-]*[:-])?((1[24689]|2[013])[-._]?(04|10)|2[24][-._]?10)|` +
	`ubuntuserver:1[468]\.04|centos[-:]?(stream[-:]?)?[678]|debian-?(8|9|10))([^0-9]|$)`)

// publicImage warns also of a default, since Rancher's are among the oldest.
func (c *checker) publicImage(name string) {
	if s := c.field(name); endedRelease.MatchString(c.text(name)) {
		s.warnEvenAtDefault(wire.CodeRetired, "is %s, a release past its end of life, which the cloud has withdrawn or soon may: choose a current one", s.quote(c.text(name)))
	}
}
