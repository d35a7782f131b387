package workitem

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"distributor/internal/pgdb"
)

// Outcomes wait commitInterval for others to share their commit, unless there are
// commitSize of them. Once a work item has ended, it counts from the last commit.
const (
	commitInterval = 12 * time.Millisecond
	commitSize     = 900
)

// A Recorder commits the progress of all of a node's work items together. It
// keeps trying until a commit succeeds, and is safe for concurrent use.
type Recorder struct {
	store  *Store
	report func(Commit)

	mu                sync.Mutex
	next              *pendingCommit
	wake, ended, full chan struct{}
	// oldest is when the oldest uncommitted outcome of a send was added.
	oldest atomic.Pointer[time.Time]
}

// A Commit is one try at committing.
type Commit struct {
	// Err is why it failed. It will be tried again.
	Err error
	// Took is how long it took, and Rows how many rows it wrote.
	Took time.Duration
	Rows int
	// Messages is how many messages' outcomes are now safe.
	Messages int
	// Lost are the work items that another node has taken over. Nothing of
	// theirs was recorded.
	Lost []*Item
}

// A pendingCommit is all that goes into one commit.
type pendingCommit struct {
	items        []*Item
	messages     int
	since        *time.Time
	interrupts   int64
	suppressions []suppression
	backOffs     map[[2]string]Hold
	committed    chan struct{}
}

type suppression struct {
	Channel string `json:"channel"`
	Address string `json:"address"`
	Reason  string `json:"reason"`
}

// NewRecorder returns a Recorder that calls report after each try at a commit.
func (s *Store) NewRecorder(report func(Commit)) *Recorder {
	return &Recorder{store: s, report: report, wake: make(chan struct{}, 1), ended: make(chan struct{}, 1), full: make(chan struct{}, 1)}
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// open returns the item's part in the next commit. The caller holds the mutex.
func (r *Recorder) open(item *Item) *progress {
	if r.next == nil {
		r.next = &pendingCommit{committed: make(chan struct{})}
		nudge(r.wake)
	}
	if item.unsaved == nil {
		item.unsaved = &progress{}
		r.next.items = append(r.next.items, item)
	}
	return item.unsaved
}

// Add records outcomes. A Retry defers its notification. The channel closes
// when they are committed.
func (r *Recorder) Add(item *Item, outcomes ...Outcome) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.open(item)
	for i := range outcomes {
		o := &outcomes[i]
		p.add(*o)
		if o.Status != "" {
			p.finished = append(p.finished, o.ID)
		} else if o.Result == Retry {
			p.deferred = append(p.deferred, o.ID)
		}
		if !o.Leads {
			continue
		}
		if r.next.messages++; r.next.messages == 1 {
			r.next.since = new(time.Now())
			r.oldest.CompareAndSwap(nil, r.next.since)
		} else if r.next.messages == commitSize {
			nudge(r.full)
		}
	}
	return r.next.committed
}

// Reroute takes notifications out of the work item, to be routed again.
func (r *Recorder) Reroute(item *Item, ids ...int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.open(item)
	p.rerouted = append(p.rerouted, ids...)
	nudge(r.full)
}

// Park takes paused notifications out of the work item until they are resumed.
// interrupts is the [Pulse]'s counter from before the pause was seen.
func (r *Recorder) Park(item *Item, interrupts int64, ids ...int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.open(item)
	p.paused = append(p.paused, ids...)
	if r.next.interrupts == 0 || interrupts < r.next.interrupts {
		r.next.interrupts = interrupts
	}
}

// Suppress adds an address to the suppressions of the item's channel.
func (r *Recorder) Suppress(item *Item, address, reason string) {
	const longestIndexable = 2000
	if address == "" || len(address) > longestIndexable {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open(item)
	r.next.suppressions = append(r.next.suppressions, suppression{item.Line.Channel, plainJSON(address), plainJSON(reason)})
}

// BackOff tells every node to leave the item's destination alone for a while.
func (r *Recorder) BackOff(item *Item, until time.Time, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open(item)
	if r.next.backOffs == nil {
		r.next.backOffs = map[[2]string]Hold{}
	}
	key := [2]string{item.Line.Channel, item.Destination}
	r.next.backOffs[key] = Hold{key[0], key[1], Latest(until, r.next.backOffs[key].Until), plainJSON(reason)}
	nudge(r.full)
}

// Suspect names the notification that the node is about to handle alone, or
// none if id is 0. The channel closes when that is committed.
func (r *Recorder) Suspect(item *Item, id int64) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open(item).suspect = &id
	nudge(r.full)
	return r.next.committed
}

// Release ends the lease. The channel closes when that is committed.
func (r *Recorder) Release(item *Item, release Release) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open(item).release = &release
	nudge(r.ended)
	return r.next.committed
}

// Oldest returns when the oldest uncommitted outcome of a send was added, or
// nil if there is none.
func (r *Recorder) Oldest() *time.Time { return r.oldest.Load() }

// Run commits until ctx ends.
func (r *Recorder) Run(ctx context.Context) {
	var last time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		}
		select {
		case <-time.After(commitInterval):
		case <-r.full:
		case <-r.ended:
			select {
			case <-time.After(commitInterval - time.Since(last)):
			case <-r.full:
			}
		}
		last = time.Now()
		r.commit(ctx)
	}
}

func (r *Recorder) commit(ctx context.Context) {
	r.mu.Lock()
	g := r.next
	r.next = nil
	progresses := make([]*progress, len(g.items))
	for i, item := range g.items {
		progresses[i], item.unsaved = item.unsaved, nil
	}
	r.mu.Unlock()

	var changes []change
	var entries []*entry
	for i, item := range g.items {
		if !item.saved.gone {
			c, header := item.advance(progresses[i]), item.header(r.store.node)
			c.Number, header.Change = int64(i+1), int64(i+1)
			changes, entries = append(changes, c), append(entries, progresses[i].close(header)...)
		}
	}

	result := Commit{Rows: len(changes) + len(entries)}
	var lost []int64
	for pause := 10 * time.Millisecond; result.Rows > 0; pause = min(2*pause, 500*time.Millisecond) {
		began := time.Now()
		lost, result.Err = r.write(ctx, g, changes, entries, result.Err != nil)
		if result.Took = time.Since(began); result.Err == nil {
			break
		}
		r.report(result)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}

	slices.Sort(lost)
	for i, item := range g.items {
		if _, found := slices.BinarySearch(lost, int64(i+1)); found && !item.saved.gone {
			item.saved.gone = true
			result.Lost = append(result.Lost, item)
		}
		if progresses[i].release != nil {
			r.store.held.release(item.lease)
		}
	}
	r.mu.Lock()
	r.oldest.Store(nil)
	if r.next != nil {
		r.oldest.Store(r.next.since)
	}
	r.mu.Unlock()
	result.Messages = g.messages
	r.report(result)
	close(g.committed)
}

func (r *Recorder) write(ctx context.Context, g *pendingCommit, changes []change, entries []*entry, again bool) (lost []int64, err error) {
	// A large commit gets more time, so that it cannot fail for ever.
	limit := briefly + time.Duration(len(entries))*time.Millisecond
	err = transact(ctx, r.store.outcomes, limit, func(_ context.Context, tx *pgdb.Tx) error {
		tx.Queue(`SELECT distributor.record($1, $2, $3)`, changes, entries, g.interrupts).QueryRow(func(row pgx.Row) error { return row.Scan(&lost) })
		if again {
			// The first try may have committed without reaching the standby. Only a
			// transaction that writes something waits for that.
			tx.Queue(`UPDATE distributor.node_leases SET seen_at = seen_at WHERE id = $1`, r.store.node.ID)
		}
		if len(g.suppressions) > 0 {
			tx.Queue(`INSERT INTO distributor.suppressions (channel, address, reason)
				SELECT * FROM json_to_recordset($1) s (channel text, address text, reason text) ON CONFLICT DO NOTHING`, g.suppressions)
		}
		for _, hold := range g.backOffs {
			tx.Queue(`INSERT INTO distributor.back_offs AS b (channel, destination, until, reason) VALUES ($1, $2, $3, $4)
				ON CONFLICT (channel, destination) DO UPDATE SET until = greatest(b.until, excluded.until), reason = excluded.reason`,
				hold.Channel, hold.Destination, hold.Until, hold.Reason)
		}
		if len(g.backOffs) > 0 {
			tx.Queue(`SELECT pg_notify('distributor', 'signal')`)
		}
		return nil
	})
	return lost, err
}

// Hurry makes the next commit start as soon as it can.
func (r *Recorder) Hurry() { nudge(r.full) }
