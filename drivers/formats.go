package drivers

import (
	"encoding/base64"
	"encoding/pem"
	"math"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-playground/validator/v10"

	"github.com/paddock/paddock/client/wire"
)

var (
	validate = validator.New()
	filePath = regexp.MustCompile(`^(~?/|\.\.?/|[A-Za-z]:\\)[^\n]{0,255}\n?$`)
)

// parseInteger reads a number as the drivers' command lines do: 010 is octal, and 0x10 is hexadecimal.
func parseInteger(value string) (int64, error) { return strconv.ParseInt(value, 0, 64) }

// wholeNumber checks an integer field, and reports whether it passed.
func (s subject) wholeNumber(value string) bool {
	n, err := parseInteger(value)
	decimal, decimalErr := strconv.ParseInt(value, 10, 64)
	switch {
	case decimalErr == nil && err != nil:
		s.fault(wire.CodeInvalidValue, "starts with a zero, which the driver reads as octal: write %s", s.quote(strconv.FormatInt(decimal, 10)))
	case err != nil && s.Unit != "":
		s.fault(wire.CodeInvalidValue, "must be a whole number of %s in digits alone, not %s", s.Unit, s.quote(value))
	case err != nil:
		s.fault(wire.CodeInvalidValue, "must be a whole number in digits alone, not %s", s.quote(value))
	case n < 0 && !s.signed:
		s.fault(wire.CodeOutOfRange, "must not be negative: write 0 or more")
	default:
		if decimalErr == nil && decimal != n {
			s.warn(wire.CodeDoubtful, "starts with a zero, so the driver reads it as octal, which makes %s: drop the zero", s.quote(strconv.FormatInt(n, 10)))
		}
		return true
	}
	return false
}

func portNumber(s subject, value string) {
	if n, err := parseInteger(value); err != nil || n < 0 || n > math.MaxUint16 {
		s.fault(wire.CodeOutOfRange, "must be a port number up to 65535, not %s", s.quote(value))
	}
}

// format holds a value to one of the validator's formats, which wanted puts in words.
func format(tag, wanted string) fieldCheck {
	return func(s subject, value string) {
		if validate.Var(value, tag) != nil {
			s.fault(wire.CodeInvalidValue, "must be %s, not %s", wanted, s.quote(value))
		}
	}
}

// caution warns of any value but the default.
func caution(code wire.Code, detail string) fieldCheck {
	return func(s subject, _ string) { s.warn(code, "%s", detail) }
}

const sameForEveryMachine = "is the same for every machine, so a pool of two or more clashes: leave it empty"

// megabytes catches a size that was meant in gigabytes.
func megabytes(s subject, value string) {
	const tooSmallForANode = 512
	if n, _ := parseInteger(value); n > 0 && n < tooSmallForANode {
		s.warn(wire.CodeWrongUnit, "is in %s, and is too small for a node: if you meant gigabytes, multiply by 1024", s.Unit)
	}
}

// gigabytes catches a size that was meant in megabytes.
func gigabytes(suspect int64) fieldCheck {
	return func(s subject, value string) {
		if n, _ := parseInteger(value); n >= suspect {
			s.warn(wire.CodeWrongUnit, "is in %s, and is very large for a node: if you meant megabytes, divide by 1024", s.Unit)
		}
	}
}

// The sizes in gigabytes from which megabytes are the likelier meaning.
const (
	hugeMemory = 1024
	hugeDisk   = 8192
)

func between(least, most int64) fieldCheck {
	return func(s subject, value string) {
		if n, _ := parseInteger(value); n < least || n > most {
			s.fault(wire.CodeOutOfRange, "must be from %d to %s, not %s", least, strings.TrimSpace(strconv.FormatInt(most, 10)+" "+s.Unit), s.quote(value))
		}
	}
}

func positive(s subject, value string) {
	if n, _ := parseInteger(value); n == 0 {
		s.fault(wire.CodeOutOfRange, "must be 1 or more: raise it, or leave it out")
	}
}

// matches holds a value to a pattern, which wanted puts in words.
func matches(pattern, wanted string) fieldCheck {
	compiled := regexp.MustCompile(pattern)
	return func(s subject, value string) {
		if !compiled.MatchString(value) {
			s.fault(wire.CodeInvalidValue, "must be %s, not %s", wanted, s.quote(value))
		}
	}
}

// oneID is for ids and slugs, where a second one or a display name is the usual mistake.
var oneID = matches(`^[^\s,]+$`, "one id, without spaces or commas")

// oneName only warns, since a name may hold a comma.
func oneName(s subject, name string) {
	if strings.Contains(name, ",") {
		s.warn(wire.CodeDoubtful, "reads %s as one name, commas and all: write a single one", s.quote(name))
	}
}

// bareHost is for a host name from which the driver builds a URL.
func bareHost(portField string) fieldCheck {
	return func(s subject, host string) {
		if _, _, err := net.SplitHostPort(host); strings.Contains(host, "/") {
			s.fault(wire.CodeInvalidValue, "is a URL, but the driver builds its own from a host name: write only the host")
		} else if err == nil {
			s.fault(wire.CodeInvalidValue, "holds a port, and the driver adds another: move it to %s", portField)
		}
	}
}

// The ends of the names of PEM blocks.
const (
	pemPrivateKey  = "PRIVATE KEY"
	pemCertificate = "CERTIFICATE"
)

func pemText(blockType string) fieldCheck {
	holds := func(text []byte) bool {
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if strings.HasSuffix(block.Type, blockType) {
				return true
			}
		}
		return false
	}
	return func(s subject, value string) {
		switch decoded, _ := base64.StdEncoding.DecodeString(value); {
		case holds([]byte(value)):
		case filePath.MatchString(value):
			s.fault(wire.CodeInvalidValue, "looks like a path, but must hold the file's text: paste the contents")
		case holds(decoded):
			s.fault(wire.CodeInvalidValue, "is in base64, but must be PEM text: decode it once")
		default:
			s.fault(wire.CodeInvalidValue, "must be a %s in PEM: paste all from -----BEGIN to the end of the -----END line, with its line breaks and no indentation", strings.ToLower(blockType))
		}
	}
}
