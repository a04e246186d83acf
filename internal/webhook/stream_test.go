package webhook_test

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/test/apptest"
	"github.com/paddock/paddock/test/testenv"
)

// follower reads server-sent events as a browser does.
type follower struct {
	t      testing.TB
	lines  *bufio.Scanner
	lastID string
	close  func()
}

// follow returns once the stream's opening has arrived.
func follow(c apptest.Client, query, lastID string) *follower {
	c.T.Helper()
	ctx, cancel := context.WithTimeout(c.T.Context(), 3*time.Minute)
	c.T.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, "GET", c.URL+"/api/v1/events/stream"+query, nil)
	check(c.T, err)
	request.Header.Set("Authorization", "Bearer "+c.Token)
	if lastID != "" {
		request.Header.Set("Last-Event-ID", lastID)
	}
	response, err := apptest.HTTP.Do(request) //nolint:bodyclose // the context closes it
	check(c.T, err)
	equal(c.T, "the stream's status and type", []any{response.StatusCode, response.Header.Get("Content-Type")}, []any{200, "text/event-stream"})
	f := &follower{c.T, bufio.NewScanner(response.Body), lastID, cancel}
	f.lines.Buffer(nil, 2<<20)
	equal(c.T, "the opening comment", f.block()[""], "connected")
	return f
}

// block gives the fields up to a blank line, or nil once the server has ended the stream.
func (f *follower) block() map[string]string {
	fields := map[string]string{}
	for f.lines.Scan() {
		if f.lines.Text() == "" {
			return fields
		}
		name, value, _ := strings.Cut(f.lines.Text(), ": ")
		if fields[name] = value; name == "id" {
			f.lastID = value
		}
	}
	check(f.t, f.lines.Err())
	return nil
}

// next gives nil once the server has ended the stream.
func (f *follower) next() (event *wire.Event) {
	f.t.Helper()
	for fields := f.block(); fields != nil; fields = f.block() {
		if fields["data"] != "" {
			check(f.t, json.Unmarshal([]byte(fields["data"]), &event))
			equal(f.t, "the id and type", []string{fields["id"], fields["event"]}, []string{strconv.FormatInt(event.Sequence, 10), string(event.Type)})
			break
		}
	}
	return event
}

func TestAStreamStartsFromNowAndResumesWhereItWasCut(t *testing.T) {
	s := start(t)
	old := store(s.Client, ec2("old"))
	cut := follow(s.Client, "", "")
	cut.close()
	missed := store(s.Client, ec2("missed"))

	fresh, resumed, whole, ahead := follow(s.Client, "", ""), follow(s.Client, "", cut.lastID), follow(s.Client, "", "0"), follow(s.Client, "", "999")
	latest := store(s.Client, ec2("latest"))
	equal(t, "each stream's first event",
		[]string{fresh.next().Name, resumed.next().Name, whole.next().Name, ahead.next().Name}, []string{latest.Name, missed.Name, old.Name, latest.Name})
	s.Do("GET", "/events/stream", nil, "Last-Event-ID", "evt_1").Refused(400, wire.CodeUnreadable, "Last-Event-ID")
	s.Do("GET", "/events/stream?name=%00", nil).Refused(400, wire.CodeUnreadable)
	s.As("").Do("GET", "/events/stream", nil).Refused(401, wire.CodeUnauthorized)
}

func TestAStreamKeepsToItsGrantsAndFiltersAndEndsWithItsToken(t *testing.T) {
	s := start(t)
	id, viewer := newToken(s.Client, grants(wire.RoleViewer)...)
	all, updates := follow(viewer, "", "0"), follow(viewer, "?type=machineconfig.updated", "")
	store(s.Client, with(ec2("foreign"), "fleetNamespace", "team-a"))
	own := store(s.Client, ec2("own"))
	equal(t, "the first event", all.next().Name, own.Name)
	s.Do("PATCH", apptest.Path(own), amiPatch("ami-2")).Want(200)
	equal(t, "the next events", []wire.EventType{all.next().Type, updates.next().Type}, []wire.EventType{wire.EventUpdated, wire.EventUpdated})

	s.Do("DELETE", "/tokens/"+id, nil).Want(204)
	store(s.Client, ec2("later"))
	// The second has nothing to send, and ends at its keep-alive.
	equal(t, "what follows the revocation", []*wire.Event{all.next(), updates.next()}, []*wire.Event{nil, nil})
}

func TestAStreamSkipsNothingWhileTwoReplicasWriteAtOnce(t *testing.T) {
	t.Parallel()
	shared := settings(t, testenv.PostgresURL(t), nil)
	replicas := []*apptest.Server{apptest.Start(t, shared), apptest.Start(t, shared)}
	f := follow(replicas[0].Client, "", "")
	const writers, each = 8, 30
	var writing sync.WaitGroup
	defer writing.Wait()
	for i := range writers {
		writing.Go(func() {
			for range each {
				if reply, err := replicas[i%2].Try("POST", "/machine-configs", ec2("web")); err != nil || reply.Status != 201 {
					t.Errorf("a write gave %v, %v", reply, err)
				}
			}
		})
	}
	for i := range writers * each {
		if i%50 == 49 {
			f.close()
			f = follow(replicas[i/50%2].Client, "", f.lastID)
		}
		equal(t, "the sequence number", f.next().Sequence, int64(i+1))
	}
}

func TestAStreamOverItsRateLimitIsDelayedNotCut(t *testing.T) {
	s := start(t)
	_, viewer := newToken(s.Client, grants(wire.RoleViewer)...)
	s.Settings.RateLimit = 1
	s.Restart()
	f := follow(s.As(viewer.Token), "", "")
	config := store(s.Client, ec2("web"))
	equal(t, "the event", f.next().Name, config.Name)
}

func TestAReaderThatStopsHoldsUpNeitherWritesNorOthersNorShutdown(t *testing.T) {
	s := start(t)
	follow(s.Client, "", "")
	reading := follow(s.Client, "", "")
	// Together these are more than the buffers of a socket hold.
	const count = 200
	storeMany(s.Client, count, "", with(ec2("web"), "amazonec2Config", with(ec2Block, "securityGroups", slices.Repeat([]string{strings.Repeat("g", 200)}, 400))))
	for range count {
		reading.next()
	}
	last := store(s.Client, ec2("last"))
	equal(t, "the last event", reading.next().Name, last.Name)
	s.Stop()
	equal(t, "what follows the shutdown", reading.next(), nil)
}
