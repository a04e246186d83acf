package drivers

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/paddock/paddock/client/wire"
)

var (
	linodeCleanLabel = regexp.MustCompile(`^[A-Za-z0-9._-]{0,64}$`)

	linodeImage = matches(`^[a-z]+/[^\s,]+$`, "one id with its owner, such as linode/ubuntu24.04 or private/1234")
	linodeTag   = matches(`^.{3,50}$`, "made of tags of 3 to 50 characters")
)

func linode() *Driver {
	return &Driver{
		Name: "linode", Title: "Linode",
		requestDefaults: always("image", "linode/ubuntu24.04"),
		rules:           func(c *checker) { c.publicImage("image") },
		Fields: slices.Concat(
			group(MainGroup,
				text("region", "Region", "The id of the data centre, such as eu-central.").def("us-east").checked(oneID),
				text("instanceType", "Plan", "The size of each Linode, such as g6-standard-2.").def("g6-standard-4").checked(oneID),
				text("image", "Image", "The id of the operating system image, such as linode/ubuntu24.04.").def("linode/ubuntu18.04").image().checked(linodeImage),
			),
			group("Machine",
				flag("createPrivateIp", "Private address", "Gives each Linode a private address as well."),
				number("swapSize", "Swap size", "The size of the swap disk.").unit("MB").def("512").checked(linodeSwap),
				text("tags", "Tags", "Tags for each Linode, separated by commas.").control(ControlCommaList).checked(eachCommaItem(linodeTag)),
				text("label", "Label", "A name to use in place of the machine's. Fit only for a pool of one.").checked(linodeLabel),
				text("stackscript", "StackScript", "A script to run at first boot, by its number or as username/label.").checked(linodeStackScript),
				text("stackscriptData", "StackScript values", "The script's inputs, as a JSON object of strings.").control(ControlJSON).
					when(isSet("stackscript")).checked(jsonDocument[map[string]string](`{"name": "value", "count": "3"}`)).userData(),
			),
			group("SSH",
				sshUser(""),
				sshPort(),
				text("authorizedUsers", "Authorized users", "Linode accounts whose SSH keys may log in as root, separated by commas.").control(ControlCommaList),
				text("rootPass", "Root password", "The password of root. Without it, the driver makes one up.").secret().checked(linodePassword),
			),
			group("Credentials",
				text("token", "API token", "A Linode personal access token.").secret().credential(),
			),
			group("Rarely needed",
				dockerPort(),
				text("uaPrefix", "User agent prefix", "Text to put before the driver's User-Agent in API calls."),
			),
		),
	}
}

func linodeStackScript(s subject, script string) {
	if _, err := strconv.Atoi(script); err != nil && !strings.Contains(script, "/") {
		s.fault(wire.CodeInvalidValue, "must be the script's number, or username/label, not %s", s.quote(script))
	}
}

func linodeLabel(s subject, label string) {
	s.warn(wire.CodeSharedValue, sameForEveryMachine)
	if !linodeCleanLabel.MatchString(label) {
		s.warn(wire.CodeDoubtful, "is changed by the driver: use at most 64 letters, digits, dots, dashes and underscores")
	}
}

func linodeSwap(s subject, value string) {
	const tooSmallToMean = 64
	if n, _ := parseInteger(value); n > 0 && n < tooSmallToMean {
		s.warn(wire.CodeWrongUnit, "is in MB, and is very small: if you meant gigabytes, multiply by 1024")
	}
}

func linodePassword(s subject, password string) {
	if n := utf8.RuneCountInString(password); n < 7 || n > 128 {
		s.fault(wire.CodeInvalidValue, "must have 7 to 128 characters: choose another, or leave it out")
	}
}
