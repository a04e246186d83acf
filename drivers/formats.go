package drivers

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-playground/validator/v10"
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
		s.fault(CodeInvalidValue, "starts with a zero, which the driver reads as octal: write %s", s.quote(strconv.FormatInt(decimal, 10)))
	case err != nil && s.Unit != "":
		s.fault(CodeInvalidValue, "must be a whole number of %s in digits alone, not %s", s.Unit, s.quote(value))
	case err != nil:
		s.fault(CodeInvalidValue, "must be a whole number in digits alone, not %s", s.quote(value))
	case n < 0 && !s.signed:
		s.fault(CodeOutOfRange, "must not be negative: write 0 or more")
	default:
		if decimalErr == nil && decimal != n {
			s.warn(CodeDoubtful, "starts with a zero, so the driver reads it as octal, which makes %s: drop the zero", s.quote(strconv.FormatInt(n, 10)))
		}
		return true
	}
	return false
}

func portNumber(s subject, value string) {
	if n, err := parseInteger(value); err != nil || n < 0 || n > math.MaxUint16 {
		s.fault(CodeOutOfRange, "must be a port number up to 65535, not %s", s.quote(value))
	}
}

// format holds a value to one of the validator's formats, which wanted puts in words.
func format(tag, wanted string) fieldCheck {
	return func(s subject, value string) {
		if validate.Var(value, tag) != nil {
			s.fault(CodeInvalidValue, "must be %s, not %s", wanted, s.quote(value))
		}
	}
}

// caution warns of any value but the default.
func caution(code, detail string) fieldCheck {
	return func(s subject, _ string) { s.warn(code, "%s", detail) }
}

const sameForEveryMachine = "is the same for every machine, so a pool of two or more clashes: leave it empty"

func notAPath(s subject, value string) {
	if filePath.MatchString(value) {
		s.fault(CodeInvalidValue, "looks like a path, but must hold the file's text: paste the contents")
	}
}

// megabytes catches a size that was meant in gigabytes.
func megabytes(s subject, value string) {
	const tooSmallForANode = 512
	if n, _ := parseInteger(value); n > 0 && n < tooSmallForANode {
		s.warn(CodeWrongUnit, "is in %s, and is too small for a node: if you meant gigabytes, multiply by 1024", s.Unit)
	}
}

const pairsForm = "keys and values all separated by commas, as in team,web,env,prod"

// commaPairs checks key1,value1,key2,value2. The drivers differ in the harm that an odd count does.
func commaPairs(odd func(s subject, code, format string, args ...any)) fieldCheck {
	return func(s subject, value string) {
		firstKey, _, _ := strings.Cut(value, ",")
		switch {
		case strings.Count(value, ",")%2 == 0:
			odd(s, CodeInvalidValue, "has an odd number of items, so a key lacks its value: write %s", pairsForm)
		case strings.Contains(firstKey, "="):
			s.warn(CodeDoubtful, "is not read as key=value, so every second pair becomes the value of the one before: write %s", pairsForm)
		}
	}
}
