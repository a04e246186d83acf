package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

type historyCommand struct {
	oneConfig
	Changes bool `short:"p" help:"Show each revision's changes, with their values."`
	Limit   uint `placeholder:"N" help:"Show only the newest N."`
	outputFlags
}

func (c *historyCommand) Run(s *session) error {
	id, err := s.configID(c.Name)
	if err != nil {
		return err
	}
	list, err := s.api.Revisions(id).Take(s.ctx, "", c.Limit)
	if err != nil {
		return err
	}
	if c.Changes && c.Output == formatTable {
		for _, revision := range list.Items {
			s.out.line("Generation %d: %s by %s at %s", revision.Generation, revision.Cause, revision.Name, timestamp(revision.Time))
			printChanges(s.out, revision.Changes)
		}
		return nil
	}
	generation := func(revision wire.Revision) string { return strconv.FormatInt(revision.Generation, 10) }
	list.NextCursor = ""
	return newPrinter(s, c.outputFlags, layout[wire.Revision]{
		[]string{"GENERATION", "TIME", "ACTOR", "CAUSE", "CHANGED"}, func(revision wire.Revision) []string {
			return []string{generation(revision), timestamp(revision.Time), revision.Name, revision.Cause, changedFields(revision.Changes)}
		}, generation}).list(list)
}

func changedFields(changes []wire.Change) string {
	const most = 3
	var fields []string
	for _, change := range changes[:min(len(changes), most)] {
		fields = append(fields, change.Field)
	}
	if len(changes) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(fields, ", "), len(changes)-most)
	}
	return strings.Join(fields, ", ")
}
