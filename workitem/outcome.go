package workitem

import (
	"strings"
	"time"

	"distributor/internal/idset"
)

// A Result is what one attempt at a notification came to.
type Result string

// The results, as distributor.outcomes spells them.
const (
	Started       Result = "started"
	Sent          Result = "delivered"
	Retry         Result = "retry"
	Rejected      Result = "rejected"
	BackOff       Result = "back_off"
	ChannelFault  Result = "channel_fault"
	Timeout       Result = "timeout"
	Interrupted   Result = "interrupted"
	Unformattable Result = "unformattable"
)

// A Status is a state in which a notification ends.
type Status string

// The final states.
const (
	Delivered Status = "delivered"
	Failed    Status = "failed"
	Expired   Status = "expired"
	Cancelled Status = "cancelled"
	Withheld  Status = "suppressed"
)

// An Outcome is one thing that happened to one notification. Its texts must be
// valid UTF-8 without NUL.
type Outcome struct {
	// ID is the notification.
	ID int64
	// Result is empty if it ends without an attempt, and Status if it goes on.
	Result Result
	Status Status
	// Attempts counts its attempts, including this one.
	Attempts int32
	// Reply is the remote reply or the cause.
	Reply string
	// Address is set if it is not the row's own DeviceAddress.
	Address string
	// Body is set if it is to be kept.
	Body string
	// MessageOf is the first notification of its digest or multicast.
	MessageOf int64
	// Leads is set for one notification of each message that was sent.
	Leads bool
	// Due is when it became due; Started and Finished bound the attempt.
	Due, Started, Finished time.Time
}

const blockBits = 10

// A journal gathers outcomes into rows of distributor.outcomes.
type journal struct {
	entries []*entry
	// index is made only when there are too many entries to search.
	index map[entryKey]*entry
}

type entryKey struct {
	Block    int64  `json:"block"`
	Result   Result `json:"result,omitzero"`
	Status   Status `json:"status,omitzero"`
	Attempts int32  `json:"attempt"`
	// cause is the reply of anything but a success.
	cause string
}

// An entryHeader is what all the entries of one work item share.
type entryHeader struct {
	// Change is the number of the change that they stand or fall with.
	Change      int64  `json:"id,omitzero"`
	Class       int32  `json:"class_id"`
	Channel     string `json:"channel,omitzero"`
	Destination string `json:"destination,omitzero"`
	WorkItem    int64  `json:"work_item_id,omitzero"`
	Batch       int64  `json:"batch_id,omitzero"`
	Generation  int32  `json:"generation,omitzero"`
	Node        string `json:"node"`
	Definition  string `json:"definition"`
}

type entry struct {
	entryHeader
	entryKey
	IDs      idset.Set `json:"ids"`
	Size     int       `json:"size"`
	Reply    string    `json:"reply,omitzero"`
	Messages int       `json:"messages,omitzero"`

	// Each of the other slices is nil until a member has something to put in it.
	Members   []int64    `json:"members,omitzero"`
	Replies   []nullable `json:"replies,omitzero"`
	Addresses []nullable `json:"addresses,omitzero"`
	MessageOf []int64    `json:"message_of,omitzero"`
	Bodies    []nullable `json:"bodies,omitzero"`

	Due      time.Time `json:"due_at,omitzero"`
	Started  time.Time `json:"started_at,omitzero"`
	Finished time.Time `json:"finished_at"`
	// lateness sums how long after Due each member became due.
	lateness time.Duration
}

// nullable is text that is stored as NULL if it is empty.
type nullable = *string

func nullIfEmpty(text string) nullable {
	if text == "" {
		return nil
	}
	return new(plainJSON(text))
}

// lineSeparators are the only characters beyond ASCII that encoding/json
// escapes, and a SQL_ASCII database refuses such escapes.
var lineSeparators = strings.NewReplacer("\u2028", "\n", "\u2029", "\n")

func plainJSON(text string) string {
	if strings.Contains(text, "\xe2\x80") {
		return lineSeparators.Replace(text)
	}
	return text
}

func (j *journal) add(o Outcome) {
	key := entryKey{Block: o.ID >> blockBits, Result: o.Result, Status: o.Status, Attempts: o.Attempts}
	if o.Result != Sent {
		key.cause = o.Reply
	}
	e := j.find(key)
	if e == nil {
		e = &entry{entryKey: key, Reply: o.Reply, Due: o.Due, Started: o.Started}
		if j.entries = append(j.entries, e); j.index != nil {
			j.index[key] = e
		}
	}

	n := len(e.Members)
	if e.Replies == nil && o.Reply != e.Reply {
		shared := nullIfEmpty(e.Reply)
		for range n {
			e.Replies = append(e.Replies, shared)
		}
		e.Reply = ""
	}
	if e.Replies != nil {
		e.Replies = append(e.Replies, nullIfEmpty(o.Reply))
	}
	if o.MessageOf != 0 && n > 0 && len(e.MessageOf) == n && e.MessageOf[n-1] == o.MessageOf {
		o.Body = ""
	}
	e.Addresses = appendSparse(e.Addresses, n, nullIfEmpty(o.Address))
	e.Bodies = appendSparse(e.Bodies, n, nullIfEmpty(o.Body))
	e.MessageOf = appendSparse(e.MessageOf, n, o.MessageOf)
	e.Members = append(e.Members, o.ID)

	if o.Leads {
		e.Messages++
	}
	if !e.Due.IsZero() && !o.Due.IsZero() {
		e.lateness += o.Due.Sub(e.Due) >> blockBits
	}
	if o.Started.Before(e.Started) {
		e.Started = o.Started
	}
	e.Finished = o.Finished
}

// appendSparse puts value at index n of a slice that stays nil while all of its
// values would be zero.
func appendSparse[T comparable](values []T, n int, value T) []T {
	var zero T
	if values == nil {
		if value == zero {
			return nil
		}
		values = make([]T, n)
	}
	return append(values, value)
}

func (j *journal) find(key entryKey) *entry {
	const searched = 8
	if j.index == nil && len(j.entries) > searched {
		j.index = map[entryKey]*entry{}
		for _, e := range j.entries {
			j.index[e.entryKey] = e
		}
	}
	if j.index != nil {
		return j.index[key]
	}
	for _, e := range j.entries {
		if e.entryKey == key {
			return e
		}
	}
	return nil
}

// close completes the entries, in the order in which they began.
func (j *journal) close(header entryHeader) []*entry {
	for _, e := range j.entries {
		e.entryHeader, e.Reply = header, plainJSON(e.Reply)
		e.IDs = idset.Of(e.Members...)
		e.Size = e.IDs.Len()
		e.Due = e.Due.Add(e.lateness / time.Duration(len(e.Members)) << blockBits)
		if e.Replies == nil && e.Addresses == nil && e.MessageOf == nil && e.Bodies == nil {
			e.Members = nil
		}
	}
	return j.entries
}
