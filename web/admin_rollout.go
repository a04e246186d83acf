package web

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/change"
	"github.com/paddock/paddock/internal/document"
	"github.com/paddock/paddock/internal/registry"
	"github.com/paddock/paddock/web/internal/form"
)

func rolloutRuleKind(book *change.Rulebook) *adminKind {
	return keptIn(&adminKind{
		Slug: "rollout-rules", Title: "Rollout rules", Noun: "rollout rule",
		Columns:   []string{"Clusters", "Namespaces", "Approvals", "Windows and freezes", "Next openings (UTC)"},
		Intro:     "A rollout rule says when, and on whose word, the machines of some clusters may be replaced.",
		Aftermath: "Steps that wait only for it start at once.", inputs: rolloutRuleInputs,
	}, book.Collection, func(v *visit, entry registry.Entry[wire.RolloutRule]) []adminCell {
		rule, limits := entry.Value, adminCell{Text: "none"}
		for _, w := range rule.Windows {
			days := cmp.Or(strings.Join(w.Days, ", "), "Daily")
			limits.Tags = append(limits.Tags, fmt.Sprintf("%s at %s %s, for %s", days, w.Start, w.TimeZone, w.Duration))
		}
		for _, freeze := range rule.Freezes {
			limits.Tags = append(limits.Tags, "Frozen from "+freeze.From+" until "+freeze.Until)
		}
		return []adminCell{
			{Text: cmp.Or(rule.ClusterSelector, "all")}, namespacesCell(rule.FleetNamespaces),
			{Text: number(rule.Approvals)}, limits, openingsCell(book.Openings(v.ctx, v.caller, entry.Name)),
		}
	})
}

func openingsCell(openings []wire.Opening, err error) adminCell {
	const layout = "Mon 2 Jan 15:04"
	if err != nil {
		return adminCell{Text: "unknown"}
	}
	cell := adminCell{Text: "none within two years"}
	for _, opening := range openings[:min(len(openings), 3)] {
		until := " onwards"
		if end := opening.Until.UTC(); end.Format(time.DateOnly) == opening.From.UTC().Format(time.DateOnly) {
			until = end.Format(" to 15:04")
		} else if !end.IsZero() {
			until = end.Format(" to " + layout)
		}
		cell.Tags = append(cell.Tags, opening.From.UTC().Format(layout)+until)
	}
	return cell
}

func rolloutRuleInputs(v *visit, _ *document.Node) ([]*form.Input, error) {
	const group = "Rollout rule"
	approvals := newInput(group, "approvals", "Approvals", "Operators other than the proposer. With any, machines are replaced only by a change.")
	approvals.Integer = true
	windows := newInput(group, "windows", "Windows", "If there are any, a step starts only inside one. With no days, it opens every day.")
	windows.Table = form.Records("window",
		form.Column{Label: "Days", Member: "days", Example: "Sat, Sun", Words: true}, form.Column{Label: "Start", Member: "start", Example: "02:00"},
		form.Column{Label: "Duration", Member: "duration", Example: "4h"}, form.Column{Label: "Time zone", Member: "timeZone", Example: "Europe/Oslo"},
	)
	freezes := newInput(group, "freezes", "Freezes", "No step starts from the first time until the second.")
	freezes.Table = form.Records("freeze",
		form.Column{Label: "From", Member: "from", Example: "2026-12-20T00:00:00Z"}, form.Column{Label: "Until", Member: "until", Example: "2027-01-04T00:00:00Z"},
	)
	selector := newInput(group, "clusterSelector", "Clusters' labels", "Such as env=prod. Empty is every cluster.")
	return []*form.Input{nameInput(group), selector, approvals, namespacesInput(v, group), windows, freezes}, nil
}
