package drivers

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"math"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

// How many bytes of user data each cloud takes.
const (
	ec2UserDataLimit          = 16 << 10
	azureUserDataLimit        = 65535
	digitaloceanUserDataLimit = 64 << 10
	googleUserDataLimit       = 256 << 10
	openstackUserDataLimit    = 65535 / 4 * 3 // Nova counts it in base64
	noUserDataLimit           = math.MaxInt
)

const (
	// joinScriptBytes is about what Rancher adds: system-agent's install script, gzipped and in base64.
	joinScriptBytes = 11_000
	// longestArgument is what Linux allows one argument of a program.
	longestArgument = 128 << 10
)

// fits judges the size that reaches the cloud. Rancher compresses a script, and writes a
// cloud-config anew without its comments.
func (s subject) fits(text string, config yamlValue, limit int) {
	size := config.textBytes()
	if strings.HasPrefix(text, shebang) && base64.StdEncoding.EncodedLen(len(text)) > limit-joinScriptBytes {
		size = packedSize(text)
	}
	const advice = "shorten it, or have it download the rest"
	switch {
	case size > limit:
		s.fault(wire.CodeTooLarge, "is more than the %d bytes that the cloud takes: %s", limit, advice)
	case size > limit-joinScriptBytes:
		s.warn(wire.CodeTooLarge, "leaves too little of the cloud's %d bytes for Rancher's join script, which takes about %d: %s", limit, joinScriptBytes, advice)
	}
}

func packedSize(script string) int {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(script)) // a buffer takes all
	_ = writer.Close()
	return base64.StdEncoding.EncodedLen(packed.Len())
}

// asArgument is for user data that Rancher puts on the driver's command line.
func asArgument(s subject, text string) {
	if len(text) >= longestArgument {
		s.fault(wire.CodeTooLarge, "is more than the %d KiB that Rancher can pass to the driver: shorten it, or have it download the rest", longestArgument>>10)
	}
}
