package drivers

import (
	"math"
	"strconv"
	"strings"
)

// parseInteger reads a number as the drivers' command lines do: 010 is octal, and 0x10 is hexadecimal.
func parseInteger(value string) (int64, error) { return strconv.ParseInt(value, 0, 64) }

// wholeNumber checks an integer field, and reports whether it passed.
func (s subject) wholeNumber(value string) bool {
	n, err := parseInteger(value)
	digits := strings.TrimLeft(value, "+-")
	decimal, decimalErr := strconv.ParseInt(value, 10, 64)
	switch {
	case decimalErr == nil && err != nil:
		s.fault("starts with a zero, which the driver reads as octal: write %s", s.quote(strconv.FormatInt(decimal, 10)))
	case err != nil && s.Unit != "":
		s.fault("must be a whole number of %s in digits alone, not %s", s.Unit, s.quote(value))
	case err != nil:
		s.fault("must be a whole number in digits alone, not %s", s.quote(value))
	case n < 0 && !s.signed:
		s.fault("must not be negative: write 0 or more")
	default:
		if decimalErr == nil && decimal != n && digits != "" {
			s.warn("starts with a zero, so the driver reads it as octal, which makes %s: drop the zero", s.quote(strconv.FormatInt(n, 10)))
		}
		return true
	}
	return false
}

func portNumber(s subject, value string) {
	if n, err := parseInteger(value); err != nil || n < 0 || n > math.MaxUint16 {
		s.fault("must be a port number up to 65535, not %s", s.quote(value))
	}
}
