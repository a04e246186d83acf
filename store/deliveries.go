package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/paddock/paddock/client/wire"
	"github.com/paddock/paddock/internal/core"
)

// AttemptTimeout is how long a subscriber has to answer.
const AttemptTimeout = 10 * time.Second

const (
	// River looks for stuck jobs every 30 seconds and schedules them within 5 more. With this
	// timeout, a delivery that a crash cut off therefore resumes within a minute.
	jobTimeout = AttemptTimeout + 2*time.Second
	// maxInterruptions counts crashes and errors of the database, not a subscriber's failures.
	maxInterruptions = 1000
	keepDeliveries   = 7 * 24 * time.Hour
)

// Message is one event for one subscription. It is stored unencrypted, so it holds no secret and
// no URL. Its JSON form is a storage format.
type Message struct {
	// Queue is the subscription's own, in lower-case letters and digits.
	Queue        string         `json:"-"`
	Subscription string         `json:"subscription"`
	EventID      string         `json:"eventId"`
	EventType    wire.EventType `json:"eventType"`
	// Body is text, so that every attempt sends the same bytes.
	Body string `json:"body"`
}

// Kind implements river.JobArgs.
func (Message) Kind() string { return "delivery" }

// InsertOpts implements river.JobArgsWithInsertOpts.
func (m Message) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: m.Queue, MaxAttempts: maxInterruptions}
}

// Progress is how the attempts at a delivery have gone. Its JSON form is a storage format.
type Progress struct {
	Attempts      int        `json:"attempts"`
	LastAttemptAt *time.Time `json:"lastAttemptAt"`
	LastStatus    int        `json:"lastStatus" doc:"The HTTP status of the last answer, or 0 if there was none."`
	LastError     string     `json:"lastError" doc:"Empty after a success."`
}

// Delivery is one entry of a subscription's log.
type Delivery struct {
	ID        string             `json:"id"`
	EventID   string             `json:"eventId" doc:"Sent as webhook-id with every attempt."`
	EventType wire.EventType     `json:"eventType"`
	State     wire.DeliveryState `json:"state" enum:"pending,delivered,failed"`
	CreatedAt time.Time          `json:"createdAt"`
	Progress
	NextAttemptAt *time.Time `json:"nextAttemptAt" doc:"Null unless the delivery is waiting for an attempt."`
}

// Sender makes one attempt and updates the progress. The attempt has failed if it leaves a
// LastError, and is then repeated after retryIn unless that is 0. An error means that there was no
// verdict, and the attempt is repeated soon.
type Sender func(ctx context.Context, message Message, progress *Progress) (retryIn time.Duration, err error)

// Outbox is the durable queue of deliveries and, since finished ones are kept for a week, their log.
type Outbox struct {
	store *Store
	// reader is on the read pool, and only lists.
	writer, reader *river.Client[*sql.Tx]
	wake           chan struct{}
}

// NewOutbox makes an Outbox that delivers with send.
func (s *Store) NewOutbox(send Sender) (*Outbox, error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, &deliveryWorker{send: send})
	writer, err := river.NewClient(s.jobDriver(s.writes), &river.Config{
		Logger: s.jobLog(), Workers: workers, PollOnly: true, FetchCooldown: fetchCooldown, FetchPollInterval: fetchInterval,
		// River makes no working client without a queue. This one is removed below.
		Queues:     map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 1}},
		JobTimeout: jobTimeout, RescueStuckJobsAfter: jobTimeout,

		CompletedJobRetentionPeriod: keepDeliveries, CancelledJobRetentionPeriod: keepDeliveries, DiscardedJobRetentionPeriod: keepDeliveries,
	})
	if err == nil {
		err = writer.Queues().Remove(context.Background(), river.QueueDefault)
	}
	if err != nil {
		return nil, err
	}
	reader, err := river.NewClient(s.jobDriver(s.reads), &river.Config{Logger: s.jobLog()})
	if err != nil {
		return nil, err
	}
	return &Outbox{store: s, writer: writer, reader: reader, wake: make(chan struct{}, 1)}, nil
}

// Run makes deliveries until ctx ends. Every replica runs it.
func (o *Outbox) Run(ctx context.Context) {
	defer o.store.Subscribe(func(core.Notice) {
		if dispatch := o.store.dispatch; dispatch != nil && dispatch.queued.Swap(false) {
			core.Signal(o.wake)
		}
	})()
	(&queueSet{store: o.store, client: o.writer, open: map[string]time.Time{}}).run(ctx, o.wake)
}

// Add queues a message that the Router did not.
func (o *Outbox) Add(ctx context.Context, message Message) (*Delivery, error) {
	inserted, err := o.writer.Insert(ctx, message, nil)
	if err != nil {
		return nil, unavailable(err)
	}
	core.Signal(o.wake)
	return deliveryOf(inserted.Job)
}

// List gives a queue's deliveries, newest first, and unless before is 0 only those with a lower id.
func (o *Outbox) List(ctx context.Context, queue string, before int64, limit int) ([]*Delivery, error) {
	query := river.NewJobListParams().Queues(queue).OrderBy(river.JobListOrderByID, river.SortOrderDesc).First(limit)
	if before > 0 {
		query = query.Where("id < @before", river.NamedArgs{"before": before})
	}
	found, err := o.reader.JobList(ctx, query)
	if err != nil {
		return nil, unavailable(err)
	}
	deliveries := make([]*Delivery, len(found.Jobs))
	for i, job := range found.Jobs {
		if deliveries[i], err = deliveryOf(job); err != nil {
			return nil, err
		}
	}
	return deliveries, nil
}

// Get gives nil if the queue has no such delivery.
func (o *Outbox) Get(ctx context.Context, queue string, id int64) (*Delivery, error) {
	job, err := o.reader.JobGet(ctx, id)
	if errors.Is(err, river.ErrNotFound) || err == nil && job.Queue != queue {
		return nil, nil
	} else if err != nil {
		return nil, unavailable(err)
	}
	return deliveryOf(job)
}

// Retry makes a delivery due now, unless an attempt is under way.
func (o *Outbox) Retry(ctx context.Context, id int64) (*Delivery, error) {
	job, err := o.writer.JobRetry(ctx, id)
	if err != nil {
		return nil, unavailable(err)
	}
	core.Signal(o.wake)
	return deliveryOf(job)
}

func deliveryOf(job *rivertype.JobRow) (*Delivery, error) {
	var message Message
	progress, err := progressOf(job)
	if err := errors.Join(err, json.Unmarshal(job.EncodedArgs, &message)); err != nil {
		return nil, err
	}
	delivery := &Delivery{
		ID: strconv.FormatInt(job.ID, 10), EventID: message.EventID, EventType: message.EventType,
		State: deliveryStateOf(job.State), CreatedAt: job.CreatedAt.UTC().Truncate(time.Millisecond), Progress: progress,
	}
	if delivery.State == wire.DeliveryPending && job.State != rivertype.JobStateRunning {
		delivery.NextAttemptAt = new(job.ScheduledAt.UTC().Truncate(time.Millisecond))
	}
	return delivery, nil
}

func deliveryStateOf(state rivertype.JobState) wire.DeliveryState {
	switch state {
	case rivertype.JobStateCompleted:
		return wire.DeliveryDelivered
	case rivertype.JobStateCancelled, rivertype.JobStateDiscarded:
		return wire.DeliveryFailed
	default:
		return wire.DeliveryPending
	}
}

func progressOf(job *rivertype.JobRow) (progress Progress, err error) {
	if output := job.Output(); output != nil {
		err = json.Unmarshal(output, &progress)
	}
	return progress, err
}

type deliveryWorker struct {
	river.WorkerDefaults[Message]
	send Sender
}

// Work snoozes after a subscriber's failure, which keeps that back-off apart from NextRetry.
func (w *deliveryWorker) Work(ctx context.Context, job *river.Job[Message]) error {
	progress, err := progressOf(job.JobRow)
	if err != nil {
		return err
	}
	job.Args.Queue = job.Queue
	retryIn, err := w.send(ctx, job.Args, &progress)
	if err == nil {
		err = river.RecordOutput(ctx, progress)
	}
	switch {
	case err != nil || progress.LastError == "":
		return err
	case retryIn > 0:
		return river.JobSnooze(retryIn)
	default:
		return river.JobCancel(errors.New(progress.LastError))
	}
}

// NextRetry is for an attempt that was cut off, which is repeated soon however many failed before it.
func (*deliveryWorker) NextRetry(*river.Job[Message]) time.Time { return time.Now().Add(time.Second) }
