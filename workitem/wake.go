package workitem

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"distributor/internal/pgdb"
	"distributor/schedule"
)

// Alarms are what a [Waker] calls.
type Alarms struct {
	// Look says that there may be arrivals. It must not block.
	Look func()
	// Single names one, and reports whether [Store.ClaimSingle] took it meanwhile.
	Single func(context.Context, Single) bool
	// Signal says that another session has news for all nodes. It must not block.
	Signal func()
}

// A Waker tells a node when to look for arrivals.
//
// While little is published, one node holds the wake lock, which makes each
// publisher send a NOTIFY as it commits. NOTIFY serialises commits, so under
// load the node lets go of the lock and polls. Where LISTEN cannot be used it
// always polls, more slowly the longer it finds nothing.
type Waker struct {
	store *Store
	Alarms
	// lastFound is when arrivals were last found, in Unix nanoseconds.
	lastFound atomic.Int64
	// batched counts the notifications since the last poll, which make gathering.
	batched atomic.Int64
	// batchedBefore stands in for it after a poll that a busy class sat out.
	batchedBefore int64
	// gathering is added to the interval of polls.
	gathering time.Duration
	// busy is set from when notifications come fast until the polling ends, and
	// rouse is nudged as it is set.
	busy  atomic.Bool
	rouse chan struct{}
}

const (
	busyPoll = 5 * time.Millisecond
	idlePoll = 50 * time.Millisecond
	// Each notification in a batch puts off the next poll by gatherEach, because a
	// batch has a fixed cost, which the publishers' own commits compete with.
	gatherEach       = 250 * time.Microsecond
	longestGathering = idlePoll - busyPoll
	// Wake-ups that cost busyCost within busyWindow start polling, and a
	// busyWindow without arrivals ends it. One that needs a batch costs
	// batchCost, and one for a lone notification 1.
	busyCost   = 10
	batchCost  = 3
	busyWindow = 20 * time.Millisecond
	// relock is how often a node asks for the lock that another has.
	relock = time.Second
	// keepAlive is how often a session shows the server that the node is alive.
	keepAlive = 5 * time.Second
)

// NewWaker returns a Waker.
func (s *Store) NewWaker(alarms Alarms) *Waker {
	return &Waker{store: s, Alarms: alarms, rouse: make(chan struct{}, 1)}
}

// Found tells the Waker that a look found arrivals.
func (w *Waker) Found() { w.lastFound.Store(time.Now().UnixNano()) }

// Batched tells the Waker how many notifications a batch took from the arrivals.
func (w *Waker) Batched(count int) { w.batched.Add(int64(count)) }

// Busy reports whether commits come too fast for publishers to notify.
func (w *Waker) Busy() bool { return w.busy.Load() }

func (w *Waker) quietFor() time.Duration { return time.Since(time.Unix(0, w.lastFound.Load())) }

// Run calls the callbacks until ctx ends.
func (w *Waker) Run(ctx context.Context) {
	for ctx.Err() == nil {
		pollFor := time.Hour
		if w.store.db.Direct {
			if pollFor = time.Second; errors.Is(w.watch(ctx), errNotifyOff) {
				pollFor = time.Minute
			}
		}
		w.poll(ctx, pollFor, pollFor)
	}
}

// poll looks at intervals for the given time. It stops early, and says so, once
// nothing has been found for quiet.
func (w *Waker) poll(ctx context.Context, length, quiet time.Duration) (stopped bool) {
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < length; {
		w.Look()
		time.Sleep(min(max(w.quietFor()/8, busyPoll+w.gathering), idlePoll))
		if min(w.quietFor(), time.Since(began)) > quiet+w.gathering {
			return true
		}
		batched := w.batched.Swap(0)
		w.gathering, w.batchedBefore = min(time.Duration(cmp.Or(batched, w.batchedBefore))*gatherEach, longestGathering), batched
	}
	return false
}

var errNotifyOff = errors.New("NOTIFY is turned off")

// PREPARE TRANSACTION refuses NOTIFY, so a server that allows it is polled
// unless the setting distributor.notify says otherwise.
const mayNotify = `SELECT coalesce(nullif(current_setting('distributor.notify', true), '') <> 'off',
	current_setting('max_prepared_transactions') = '0')`

// watch listens on one session and keeps the wake lock on another, which may
// have to wait for it. It returns when either fails.
func (w *Waker) watch(ctx context.Context) error {
	listener, err := w.session(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close(ctx) }()
	if allowed, err := ask[bool](ctx, listener, mayNotify); err != nil {
		return err
	} else if !allowed {
		return errNotifyOff
	}
	if _, err := listener.Exec(ctx, `LISTEN distributor`); err != nil {
		return err
	}
	locker, err := w.session(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = locker.Close(ctx) }()

	w.busy.Store(false)
	both, watching := errgroup.WithContext(ctx)
	both.Go(func() error { return w.listen(watching, listener) })
	both.Go(func() error { return w.sleep(watching, locker) })
	return both.Wait()
}

func (w *Waker) session(ctx context.Context) (pgdb.Session, error) {
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	session, err := w.store.work.Session(ctx)
	if err != nil {
		return session, err
	}
	// The time-out frees the lock, and the notification queue, from a frozen node.
	if _, err := session.Exec(ctx, `SET idle_session_timeout = '30s'`); err != nil {
		return session, errors.Join(err, session.Close(ctx))
	}
	return session, nil
}

func ask[Answer bool | string](ctx context.Context, session pgdb.Session, query string) (answer Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	err = session.QueryRow(ctx, query).Scan(&answer)
	return answer, err
}

// sleep has publishers notify, except while that is too much for them.
func (w *Waker) sleep(ctx context.Context, locker pgdb.Session) error {
	for locked := false; ; {
		wait := schedule.OnIdleTick(time.Now(), keepAlive)
		if locked {
			if _, err := ask[bool](ctx, locker, `SELECT true`); err != nil {
				return err
			}
		} else {
			holder, err := ask[string](ctx, locker, `SELECT distributor.take_wake_lock()`)
			if err != nil {
				return err
			}
			w.Look()
			switch locked = holder == "this node"; {
			case holder == "publishers":
				wait = 0
			case !locked && w.quietFor() < relock:
				// The node that has the lock may let go of it at any moment.
				wait = idlePoll
			case !locked:
				wait = schedule.OnIdleTick(time.Now(), relock)
			}
		}

		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		case <-w.rouse:
		}
		for w.busy.Load() {
			// A wait that timed out may have got the lock all the same.
			if _, err := ask[string](ctx, locker, `SELECT pg_advisory_unlock_all()::text`); err != nil {
				return err
			}
			locked = false
			w.busy.Store(!w.poll(ctx, keepAlive, busyWindow))
		}
	}
}

// listen passes on notifications.
func (w *Waker) listen(ctx context.Context, listener pgdb.Session) error {
	var cost int
	var since time.Time
	for {
		waiting, cancel := context.WithTimeout(ctx, schedule.OnIdleTick(time.Now(), keepAlive))
		notification, err := listener.WaitForNotification(waiting)
		for ; err == nil; notification, err = listener.WaitForNotification(waiting) {
			if time.Since(since) > busyWindow {
				since, cost = time.Now(), 0
			}
			if notification.Payload == "signal" {
				w.Signal()
			} else {
				cost = w.heard(ctx, listener, notification.Payload, cost)
			}
		}
		timedOut := waiting.Err() != nil
		if cancel(); timedOut {
			_, err = ask[bool](ctx, listener, `SELECT true`)
		}
		if err != nil {
			return err
		}
	}
}

// heard acts on word of an arrival, unless polls will find it, and adds its cost
// to that of the window.
func (w *Waker) heard(ctx context.Context, listener pgdb.Session, payload string, cost int) int {
	single, lone := parseSingle(payload)
	if single.heardOn = listener; lone {
		cost++
	} else {
		cost += batchCost
	}
	switch {
	case w.busy.Load():
	case cost >= busyCost:
		w.busy.Store(true)
		nudge(w.rouse)
	case !lone || !w.Single(ctx, single):
		w.Look()
	}
	return cost
}
