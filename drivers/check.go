package drivers

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

const (
	// findingsPerField keeps a long list of bad items from making a longer reply.
	findingsPerField = 10
	longestQuote     = 64
)

// Check holds a block to every rule but Required. Findings come in the order of the table.
// Fields that the driver does not know, and Unsupported ones, are the caller's to refuse.
func (d *Driver) Check(values Values) Report {
	c := &checker{driver: d, values: values}
	for i := range d.Fields {
		if f := &d.Fields[i]; !values[f.Name].IsEmpty() {
			c.checkField(f)
		}
	}
	if d.rules != nil {
		d.rules(c)
	}
	d.sortFindings(c.report.Faults)
	d.sortFindings(c.report.Warnings)
	return c.report
}

func (d *Driver) sortFindings(findings []Finding) {
	position := func(finding Finding) int {
		return slices.IndexFunc(d.Fields, func(f Field) bool { return f.Name == finding.Field })
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(position(a), position(b)) })
}

// checker collects the findings about one block.
type checker struct {
	driver *Driver
	values Values
	report Report
}

// fieldCheck judges a non-empty string, or one item of a list.
type fieldCheck func(s subject, value string)

func (c *checker) checkField(f *Field) {
	s, v := subject{c, f}, c.values[f.Name]
	condition, ignored := c.driver.firstUnmet(f, c.values)
	if ignored {
		s.warn(wire.CodeNoEffect, "is ignored: it applies only when %s; remove it, or change %s", condition, condition.Field)
	} else if f.Deprecated {
		s.warn(wire.CodeDeprecated, "is deprecated: use %s instead", f.ReplacedBy)
	}
	if f.Sensitive() && IsMasked(v) {
		return // it stands for a stored value
	}
	if f.Sensitive() && slices.Contains(v.Items(), Masked) {
		s.fault(wire.CodeInvalidValue, "has %s beside other items, but that keeps only a whole list: write every item", Masked)
		return
	}
	if !s.filledIn(v.String()) || f.Integer && !s.wholeNumber(v.String()) {
		return
	}
	if len(f.Allowed) > 0 && !f.Open && !f.allows(v.String()) {
		s.fault(wire.CodeInvalidValue, "must be %s, not %s", alternatives(f.Allowed), s.quote(v.String()))
	}
	switch {
	case f.check == nil:
	case ignored && !f.takesBootstrap: // Rancher parses it before the driver can ignore it
	case v.Type() == TypeList:
		for _, item := range v.Items() {
			f.check(s, item)
		}
	default:
		f.check(s, v.String())
	}
}

func (f *Field) allows(value string) bool {
	return slices.ContainsFunc(f.Allowed, func(allowed string) bool {
		return allowed == value || f.AnyCase && strings.EqualFold(allowed, value)
	})
}

// value, text, has and number read a field as the driver gets it, default included.
func (c *checker) value(name string) Value { return c.driver.effective(name, c.values) }
func (c *checker) text(name string) string { return c.value(name).String() }
func (c *checker) has(name string) bool    { return !c.value(name).IsEmpty() }

// number gives false for a value that is none, which has a fault of its own.
func (c *checker) number(name string) (int64, bool) {
	n, err := parseInteger(cmp.Or(c.text(name), "0"))
	return n, err == nil
}

func (c *checker) field(name string) subject { return subject{c, c.driver.Field(name)} }

// needs refuses a field that is set without another.
func (c *checker) needs(name, other string) {
	if c.has(name) && !c.has(other) {
		c.field(name).fault(wire.CodeNeedsField, "needs %s: set %s too, or remove %s", other, other, name)
	}
}

// excludes refuses two fields that are both set.
func (c *checker) excludes(name, other string) {
	if c.has(name) && c.has(other) {
		c.field(name).fault(wire.CodeConflictingFields, "cannot be combined with %s: keep one of them", other)
	}
}

// either refuses a block that sets neither of two fields.
func (c *checker) either(name, other string) {
	if !c.has(name) && !c.has(other) {
		c.field(name).fault(wire.CodeRequired, "or %s is needed: set one of them", other)
	}
}

// mustHave refuses a manifest too for leaving out what the driver cannot do without.
// The finding equals that of Missing, so a caller that joins both can drop the repeat.
func (c *checker) mustHave(names ...string) {
	for _, name := range names {
		if f := c.driver.Field(name); !c.has(name) && !f.Unsupported {
			c.report.Faults = append(c.report.Faults, f.missing())
		}
	}
}

// orIfSet gives a fault's code by whether adding the named field would mend it, or that field
// already holds a value that will not do.
func (c *checker) orIfSet(absent wire.Code, name string, set wire.Code) wire.Code {
	if c.values[name].IsEmpty() {
		return absent
	}
	return set
}

// subject is the field that a finding is about. Every detail starts with its name.
type subject struct {
	*checker
	*Field
}

func (s subject) fault(code wire.Code, format string, args ...any) {
	s.add(&s.report.Faults, code, format, args)
}

func (s subject) warnEvenAtDefault(code wire.Code, format string, args ...any) {
	s.add(&s.report.Warnings, code, format, args)
}

// warn says nothing of a field left at its default, as most are in a dump from Rancher.
func (s subject) warn(code wire.Code, format string, args ...any) {
	if v := s.values[s.Name]; !v.IsEmpty() && !v.Equal(s.Default) {
		s.warnEvenAtDefault(code, format, args...)
	}
}

func (s subject) add(findings *[]Finding, code wire.Code, format string, args []any) {
	count := 0
	for _, finding := range *findings {
		if finding.Field == s.Name {
			count++
		}
	}
	if count == findingsPerField {
		return
	}
	finding := Finding{Field: s.Name, Code: code, Detail: s.Name + " " + fmt.Sprintf(format, args...)}
	if !slices.Contains(*findings, finding) {
		*findings = append(*findings, finding)
	}
}

// quote is the only way for a part of a value to reach a finding. Rancher can make any
// field a secret, so no rule may assume that its own is not one.
func (s subject) quote(part string) string {
	switch {
	case s.Sensitive():
		return Masked
	case strings.Contains(part, "\n"): // most likely user data or a key in the wrong field
		return "text of several lines"
	case len(part) > longestQuote:
		return strconv.Quote(strings.ToValidUTF8(part[:longestQuote], "") + "…")
	default:
		return strconv.Quote(part)
	}
}
