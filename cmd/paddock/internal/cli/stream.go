package cli

import (
	"bufio"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/paddock/paddock/client/wire"
)

const (
	streamPath = eventsPath + "/stream"
	streamType = "text/event-stream"
)

// latestEvent gives a position to follow from, so that nothing is missed while a list is read.
func (s *session) latestEvent() (int64, error) {
	newest, err := fetchList[*wire.Event](s, get(eventsPath, nil), 1)
	if err != nil || len(newest.Items) == 0 {
		return 0, err
	}
	return newest.Items[0].Sequence, nil
}

// follow hands on each event after a position. When the stream breaks it resumes where it was.
func (s *session) follow(r request, position int64, handle func(*wire.Event) error) error {
	c, err := s.connect()
	if err != nil {
		return err
	}
	for failures := uint(0); ; failures++ {
		reply, err := c.open(s.ctx, r.withHeader("Accept", streamType).withHeader("Last-Event-ID", strconv.FormatInt(position, 10)))
		if err == nil {
			if !strings.HasPrefix(reply.Header.Get("Content-Type"), streamType) {
				reply.Body.Close()
				return failf(exitTrouble, "%s did not answer with an event stream. Check any proxy in between.", c.base)
			}
			failures = 0
			err = readEvents(reply.Body, func(event *wire.Event) error {
				err := handle(event)
				if err == nil {
					position = event.Sequence
				}
				return err
			})
			reply.Body.Close()
		}
		if err != nil && !mayPass(err) {
			return err
		}
		if failures == 2 {
			s.log.line("warning: %v Still trying.", err)
		}
		if !s.sleep(backoff(failures)) {
			return s.ctx.Err()
		}
	}
}

// readEvents reads server-sent events until the stream ends. One that was cut off is dropped.
func readEvents(stream io.Reader, handle func(*wire.Event) error) error {
	var data []string
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return nil
		}
		line = strings.TrimRight(line, "\r\n")
		if text, ok := strings.CutPrefix(line, "data:"); ok {
			data = append(data, text)
		}
		if line != "" || data == nil {
			continue
		}
		var event wire.Event
		if json.Unmarshal([]byte(strings.Join(data, "\n")), &event) != nil {
			return failf(exitTrouble, "The event stream holds something that this client does not know.")
		}
		if data = nil; event.Sequence == 0 {
			continue
		}
		if err := handle(&event); err != nil {
			return err
		}
	}
}
