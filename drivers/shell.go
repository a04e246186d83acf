package drivers

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/paddock/paddock/client/wire"
)

// The parser recurses without a limit of its own, so a script past these is left unread.
const (
	shellMaxBytes    = 64 << 10
	shellMaxBrackets = 4000
)

var (
	shells       = []string{"sh", "bash", "dash", "ash", "ksh", "zsh"}
	bashBuiltins = []string{"source", "shopt", "pushd", "popd", "mapfile", "readarray", "disown"}
	powerVerbs   = []string{"reboot", "poweroff", "halt"}
)

// joinScript is shell text that Rancher's join script follows in the same file, which sh runs.
type joinScript struct {
	subject
	text    string
	where   func(line uint) string // words a line of text for the one who wrote it
	foreign bool                   // its first line names a program that is no shell
	inline  bool                   // the join script itself follows, and not a call to it
}

// script judges user data that starts with #!. Rancher drops that line.
func (s subject) script(text string) {
	header, body, _ := strings.Cut(text, "\n")
	words := slices.DeleteFunc(strings.Fields(header[len(shebang):]), func(word string) bool {
		return strings.HasPrefix(word, "-") || path.Base(word) == "env"
	})
	if strings.TrimSpace(body) == "" && (len(words) > 1 || strings.Contains(header, `\n`)) {
		s.fault(wire.CodeInvalidValue, "is a script on one line, and Rancher drops the first line: %s", restoreLineBreaks)
		return
	}
	if strings.Contains(text, "\r\n") {
		s.warn(wire.CodeDoubtful, "is a script with Windows line ends, which a Linux shell misreads: save it with LF line ends")
	}
	joinScript{
		subject: s, text: text, inline: true,
		foreign: len(words) > 0 && !slices.Contains(shells, path.Base(words[0])),
		where:   func(line uint) string { return "line " + strconv.Itoa(int(line)) },
	}.check()
}

// runcmd judges the commands of a cloud-config. Cloud-init makes one script of them, whose last
// line is the one that Rancher adds.
func (s subject) runcmd(commands yamlValue) {
	var text strings.Builder
	var itemOfLine []int
	for i, item := range commands.items() {
		command, isText := item.text()
		if item.isList() { // cloud-init quotes each word, so only a bare exit or reboot matters
			command = plainWords(item)
		} else if !isText && !item.isNull() {
			s.fault(wire.CodeBlocksJoin, "has no text as item %d of runcmd, so cloud-init runs none of them, nor Rancher's join script: put the whole command in quotes", i+1)
			return
		}
		text.WriteString(command + "\n")
		itemOfLine = append(itemOfLine, slices.Repeat([]int{i + 1}, 1+strings.Count(command, "\n"))...)
	}
	if len(itemOfLine) > 0 {
		joinScript{subject: s, text: text.String(), where: func(line uint) string {
			return "item " + strconv.Itoa(itemOfLine[min(max(int(line), 1), len(itemOfLine))-1]) + " of runcmd"
		}}.check()
	}
}

// plainWords gives a list's leading words that mean the same without their quotes.
func plainWords(list yamlValue) string {
	var words []string
	for _, item := range list.items() {
		word, _ := item.text()
		if quoted, err := syntax.Quote(word, syntax.LangPOSIX); err != nil || quoted != word {
			break
		}
		words = append(words, word)
	}
	return cmp.Or(strings.Join(words, " "), ":")
}

func (j joinScript) parse(language syntax.LangVariant) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(j.text), "")
}

func (j joinScript) check() {
	if len(j.text) > shellMaxBytes || strings.Count(j.text, "(")+strings.Count(j.text, "{") > shellMaxBrackets {
		return
	}
	file, err := j.parse(syntax.LangBash)
	_, posixErr := j.parse(syntax.LangPOSIX)
	const notShell = "is not a shell script, but Rancher drops its first line and runs the rest with sh: write it to a file from a cloud-config, and call that under runcmd"
	switch {
	case j.foreign && err != nil:
		j.fault(wire.CodeBlocksJoin, notShell)
	case j.foreign:
		j.warn(wire.CodeBlocksJoin, notShell)
	case err == nil:
		j.checkCommands(file, errorLine(posixErr))
	case posixErr == nil: // sh takes as plain words some that bash reserves
	case syntax.IsIncomplete(err) && syntax.IsIncomplete(posixErr):
		j.fault(wire.CodeBlocksJoin, "leaves a quote, a block or a here-document open at %s, which swallows Rancher's join script after it: close it", j.where(errorLine(err)))
	default: // the parser also refuses some text that a shell minds only if it gets there
		j.warn(wire.CodeBlocksJoin, "seems to have a syntax error at %s, where sh would stop before Rancher's join script: correct it", j.where(errorLine(err)))
	}
}

// errorLine is all that is taken from the parser's errors, which quote their input. It is 0 for nil.
func errorLine(err error) uint {
	if parse, ok := errors.AsType[syntax.ParseError](err); ok {
		return parse.Pos.Line()
	}
	if language, ok := errors.AsType[syntax.LangError](err); ok {
		return language.Pos.Line()
	}
	return 0
}

// checkCommands takes the line at which only bash could parse the script, or 0.
func (j joinScript) checkCommands(file *syntax.File, bashLine uint) {
	always := map[*syntax.CallExpr]bool{}
	markAlwaysRun(file.Stmts, always)
	var nounsetLine uint
	restarts := false
	syntax.Walk(file, func(node syntax.Node) bool {
		if bashLine == 0 && needsBash(node) {
			bashLine = node.Pos().Line()
		}
		switch node := node.(type) {
		case *syntax.Subshell, *syntax.CmdSubst:
			return false // what happens in there stays there
		case *syntax.CallExpr:
			if restartsItself(node, j.text) {
				restarts = true
			} else {
				j.checkCall(node, always[node])
			}
			if on, found := setsOption(literals(node), 'u', "nounset"); found {
				nounsetLine = 0
				if on {
					nounsetLine = node.Pos().Line()
				}
			}
		}
		return true
	})
	if bashLine > 0 && !restarts {
		j.warn(wire.CodeBlocksJoin, "needs bash at %s, but is run with sh, which on Ubuntu and Debian fails there and may never reach Rancher's join script: write it for sh, or pass it to bash in a here-document", j.where(bashLine))
	}
	if nounsetLine > 0 && j.inline {
		j.warn(wire.CodeBlocksJoin, "turns on set -u at %s, which stops Rancher's join script at its first unset variable: end with set +u", j.where(nounsetLine))
	}
}

func (j joinScript) checkCall(call *syntax.CallExpr, always bool) {
	words := literals(call)
	if len(words) == 0 {
		return
	}
	name, args, where := path.Base(words[0]), words[1:], j.where(call.Pos().Line())
	ends := words[0] == "exit" || words[0] == "exec" && len(args) > 0
	switch {
	case ends && always:
		j.fault(wire.CodeBlocksJoin, "ends the shell at %s, so Rancher's join script, which comes after it, never runs: remove the exit or exec", where)
	case ends && (words[0] == "exec" || len(args) == 0 || args[0] == "0"): // any other exit is a failure that was meant
		j.warn(wire.CodeBlocksJoin, "can end the shell at %s, and then Rancher's join script, which comes after it, never runs: skip the rest with an if instead", where)
	case slices.Contains(powerVerbs, name), name == "shutdown" && slices.Contains(args, "now"),
		name == "systemctl" && len(args) > 0 && slices.Contains(powerVerbs, args[0]):
		j.warn(wire.CodeBlocksJoin, "restarts or stops the machine at %s, before Rancher's join script, which is not tried again: use power_state in a cloud-config", where)
	case name == "hostnamectl" && len(args) == 2 && strings.HasSuffix(args[0], "hostname") && args[1] != "":
		j.warn(wire.CodeSharedValue, "sets at %s %s", where, oneHostName)
	}
}

// markAlwaysRun finds the commands that the shell itself runs, whatever came of those before.
func markAlwaysRun(statements []*syntax.Stmt, always map[*syntax.CallExpr]bool) {
	for _, statement := range statements {
		if statement.Background {
			continue
		}
		switch command := statement.Cmd.(type) {
		case *syntax.CallExpr:
			always[command] = true
		case *syntax.Block:
			markAlwaysRun(command.Stmts, always)
		case *syntax.BinaryCmd:
			if command.Op == syntax.AndStmt || command.Op == syntax.OrStmt {
				markAlwaysRun([]*syntax.Stmt{command.X}, always)
			}
		}
	}
}

// restartsItself knows exec bash "$0", which runs the whole file, join script and all, anew.
func restartsItself(call *syntax.CallExpr, text string) bool {
	if len(call.Args) == 0 || call.Args[0].Lit() != "exec" {
		return false
	}
	command := text[min(int(call.Pos().Offset()), len(text)):min(int(call.End().Offset()), len(text))]
	return strings.Contains(command, "$0") || strings.Contains(command, "${0}")
}

// needsBash knows what sh parses, and then misreads or cannot find.
func needsBash(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
		return true
	case *syntax.DeclClause:
		return node.Variant.Value == "declare" || node.Variant.Value == "typeset"
	case *syntax.CallExpr:
		words := literals(node)
		_, pipefail := setsOption(words, 0, "pipefail")
		_, errtrace := setsOption(words, 'E', "errtrace")
		return pipefail || errtrace || len(words) > 0 && slices.Contains(bashBuiltins, words[0])
	default:
		return false
	}
}

// setsOption reads a set command for one option, given by its letter or its name.
func setsOption(words []string, letter rune, name string) (on, found bool) {
	if len(words) == 0 || words[0] != "set" {
		return false, false
	}
	sign := false
	for _, word := range words[1:] {
		isFlags := strings.HasPrefix(word, "-") || strings.HasPrefix(word, "+")
		switch {
		case word == "--":
			return on, found
		case isFlags:
			sign = word[0] == '-'
		}
		if word == name || isFlags && strings.ContainsRune(word, letter) {
			on, found = sign, true
		}
	}
	return on, found
}

// literals gives a command's words, with "" for each that has quotes or an expansion.
func literals(call *syntax.CallExpr) []string {
	words := make([]string, len(call.Args))
	for i, word := range call.Args {
		words[i] = word.Lit()
	}
	return words
}
