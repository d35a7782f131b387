package workitem

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"distributor/internal/pgdb"
)

const (
	// RenewEvery is how often a node with work should call [Store.Renew].
	RenewEvery = 500 * time.Millisecond
	// leaseTime is how long after a renewal other nodes may take over.
	leaseTime = 6 * time.Second
	// sendTime is how long after asking for a renewal the node may start sends.
	sendTime     = leaseTime - time.Second
	renewTimeout = 3 * time.Second
)

// A Presence is what a node tells the database about itself.
type Presence struct {
	// Serves says, by class id, what the node can deliver. It is nil if unchanged.
	Serves map[int32]Service
	// Activity lists its held channels and busiest destinations.
	Activity []Activity
}

// A Service is a node's definition of one class.
type Service struct {
	// Definition is the class's hash.
	Definition string `json:"definition"`
	// Channels are those that the class can use.
	Channels []string `json:"channels"`
}

// An Activity is what a node is doing about one channel or destination.
type Activity struct {
	// Channel and Destination say which. Destination is empty for a whole channel.
	Channel     string `json:"channel"`
	Destination string `json:"destination,omitzero"`
	// State is held, rate_limited or sending, and Reason and Since go with held.
	State  string    `json:"state"`
	Reason string    `json:"reason,omitzero"`
	Since  time.Time `json:"since,omitzero"`
	// Concurrency is the present limit on connections.
	Concurrency int `json:"concurrency"`
	// InFlight counts messages being sent, and Waiting notifications yet to be.
	InFlight int `json:"in_flight"`
	Waiting  int `json:"waiting"`
}

// A Pulse is what a renewal tells a node.
type Pulse struct {
	// SendUntil is until when, on this machine's clock, its leases are safe.
	SendUntil time.Time
	// Forgotten says that it was taken for dead, and has lost all of its leases.
	Forgotten bool
	// Nodes counts the nodes, and Overdue says that some lease has run out.
	Nodes   int
	Overdue bool
	// Rescans and Interrupts are the counters of distributor.signals.
	Rescans, Interrupts int64
	// Pauses are those that cover whole lines.
	Pauses []Pause
	// BackOffs are the destinations that asked to be left alone.
	BackOffs []Hold
}

// A Pause covers the lines that match its names. An empty name matches all.
type Pause struct {
	// Application, Class and Channel ignore letter case.
	Application, Class, Channel string
}

// A Hold is a destination's back-off.
type Hold struct {
	// Channel and Destination say whose it is.
	Channel, Destination string
	// Until is on the database's clock.
	Until time.Time
	// Reason is the destination's reply.
	Reason string
}

// Renew registers the node or renews all of its leases, and reads the signals.
// One goroutine calls it.
func (s *Store) Renew(ctx context.Context, presence Presence) (Pulse, error) {
	sent := time.Now()
	pulse := Pulse{SendUntil: sent.Add(sendTime)}
	err := transact(ctx, s.leases, renewTimeout, func(_ context.Context, tx *pgdb.Tx) error {
		sent = time.Now()
		tx.Queue(`INSERT INTO distributor.node_leases AS l (id, name, version, expires_at, serves, activity)
			VALUES ($1, $2, $3, clock_timestamp() + $4, coalesce($5::jsonb, '{}'), coalesce($6::jsonb, '[]'))
			ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, expires_at = excluded.expires_at, activity = excluded.activity,
				serves = coalesce($5, l.serves)
			RETURNING l.xmax = 0, distributor.now(), CASE WHEN l.xmax = 0 THEN pg_notify('distributor', 'signal')::text END`,
			s.node.ID, s.node.Name, s.node.Version, leaseTime, presence.Serves, presence.Activity).QueryRow(func(row pgx.Row) error {
			var now time.Time
			err := row.Scan(&pulse.Forgotten, &now, nil)
			if err == nil {
				s.observeClock(sent, now, time.Now())
			}
			return err
		})
		tx.Queue(`SELECT s.rescans, s.interrupts, n.total, n.overdue,
				(SELECT json_agg(p) FROM (SELECT application, class, channel FROM distributor.pauses
					WHERE num_nonnulls(notification_ids, subscriber_id, address, since, until) = 0) p),
				(SELECT json_agg(b) FROM distributor.back_offs b WHERE until > distributor.now())
			FROM distributor.signals s,
				(SELECT count(*) AS total, bool_or(expires_at < clock_timestamp()) AS overdue FROM distributor.node_leases) n`,
		).QueryRow(func(row pgx.Row) error {
			return row.Scan(&pulse.Rescans, &pulse.Interrupts, &pulse.Nodes, &pulse.Overdue, &pulse.Pauses, &pulse.BackOffs)
		})
		return nil
	})
	if s.unanswered++; err == nil || pgdb.State(err) != "" || ctx.Err() != nil {
		s.unanswered = 0
	} else if s.unanswered == 2 || time.Since(sent) > renewTimeout/2 {
		s.db.Sever()
		s.work.Reset()
		s.outcomes.Reset()
		s.leases.Reset()
	}
	return pulse, err
}

// observeClock keeps the least skew that the readings allow as an upper bound,
// so that a delay counted from Now is never cut short.
func (s *Store) observeClock(sent, database, received time.Time) {
	most, least := database.Sub(sent), database.Sub(received)
	if skew := time.Duration(s.skew.Load()); skew > most || skew < least || skew == 0 {
		s.skew.Store(int64(most))
	}
}

// Reap takes work back from nodes whose leases ran out, and names them.
func (s *Store) Reap(ctx context.Context) (dead []string, err error) {
	// A frozen node may hold locks. This fails, harmlessly, if it has another role.
	terminating, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	_, _ = s.db.Exec(terminating, `SELECT pg_terminate_backend(a.pid) FROM distributor.node_leases l
		JOIN pg_stat_activity a ON a.application_name = 'distributor ' || l.id AND a.state <> 'idle'
		WHERE l.expires_at < clock_timestamp()`)

	err = transact(ctx, s.work, 6*briefly, func(_ context.Context, tx *pgdb.Tx) error {
		tx.Queue(`SELECT distributor.reap()`).QueryRow(func(row pgx.Row) error { return row.Scan(&dead) })
		return nil
	})
	return dead, err
}

// FreeStrays frees work items that are leased to this node without its
// knowledge, as when the answer to a claim was lost. Most calls do nothing,
// unless a claim failed lately. It must not run at the same time as a claim.
func (s *Store) FreeStrays(ctx context.Context) error {
	known, doubtful := s.held.known()
	if !doubtful {
		return nil
	}
	return transact(ctx, s.work, briefly, func(_ context.Context, tx *pgdb.Tx) error {
		tx.Queue(`WITH freed AS (UPDATE distributor.queue SET node_id = NULL, lease = NULL WHERE node_id = $1 AND lease <> ALL ($2) RETURNING id)
			SELECT distributor.signal() WHERE EXISTS (SELECT FROM freed)`, s.node.ID, known)
		return nil
	})
}

// Leave unregisters the node and frees whatever it still holds.
func (s *Store) Leave(ctx context.Context) error {
	return transact(ctx, s.outcomes, renewTimeout, func(_ context.Context, tx *pgdb.Tx) error {
		tx.Queue(`DELETE FROM distributor.node_leases WHERE id = $1`, s.node.ID)
		tx.Queue(`UPDATE distributor.queue SET node_id = NULL, lease = NULL WHERE node_id = $1`, s.node.ID)
		tx.Queue(`SELECT distributor.signal()`)
		return nil
	})
}

// heldLeases are the leases that the node knows it has.
type heldLeases struct {
	mu sync.Mutex
	// items counts the unreleased work items of each claim.
	items map[int64]int
	// failedAt is when a claim last failed. It may yet commit.
	failedAt, checkedAt time.Time
}

func (h *heldLeases) settle(lease int64, items int, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// An error from the server means a rollback, unless it is shutting down.
	if state := pgdb.State(err); err != nil && (state == "" || strings.HasPrefix(state, "57") || strings.HasPrefix(state, "08")) {
		h.failedAt = time.Now()
	} else if err == nil && items > 0 {
		if h.items == nil {
			h.items = map[int64]int{}
		}
		h.items[lease] = items
	}
}

func (h *heldLeases) release(lease int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.items[lease]--; h.items[lease] <= 0 {
		delete(h.items, lease)
	}
}

func (h *heldLeases) known() (leases []int64, doubtful bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	const doubtFor = 30 * time.Second
	if time.Since(h.failedAt) > doubtFor && time.Since(h.checkedAt) < doubtFor {
		return nil, false
	}
	h.checkedAt = time.Now()
	return slices.AppendSeq([]int64{}, maps.Keys(h.items)), true
}
