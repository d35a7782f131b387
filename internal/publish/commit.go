package publish

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"distributor/internal/pgdb"
)

const (
	// A request within both bounds shares its commit with others that are waiting.
	smallRows, smallBytes = 100, 64 << 10
	largestGroup          = 256
	// A class has one shared commit under way, which makes the groups larger. While
	// all take longer than slowCommit another may start, up to mostWriters.
	slowCommit  = 20 * time.Millisecond
	mostWriters = 4
	// keyLocks, with a table's oid, is the advisory lock of its keys.
	keyLocks = 1684632437
)

// A class is a table, and the small requests that wait for it.
type class struct {
	table *Table
	// readAt is guarded by the publisher's mutex.
	readAt time.Time

	mu      sync.Mutex
	waiting []*ticket
	// writers counts the calls of write, and slow those whose commit is slow.
	writers, slow int
}

type ticket struct {
	rows *rows
	// gone is closed if the caller no longer waits.
	gone   <-chan struct{}
	answer chan answer
}

type answer struct {
	ids []int64
	err error
}

// Store commits a request, all or nothing, and returns the ids of its records in
// their order. A record whose IdempotencyKey is taken gets the id that the key
// has. An [*InputError] means that the database refused a value; after any other
// error the request may or may not be stored.
func (p *Publisher) Store(ctx context.Context, request *Request) ([]int64, error) {
	r, c := request.rows, request.class
	if r.len() == 0 {
		return []int64{}, nil
	}
	if r.len() > smallRows || len(r.text) > smallBytes {
		return p.storeAlone(ctx, r)
	}

	t := &ticket{r, ctx.Done(), make(chan answer, 1)}
	c.mu.Lock()
	c.waiting = append(c.waiting, t)
	p.startWriter(c)
	c.mu.Unlock()
	select {
	case a := <-t.answer:
		if errors.Is(a.err, errGoAlone) {
			return p.storeAlone(ctx, r)
		}
		return a.ids, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// errGoAlone tells each request of a group that one of them spoiled it.
var errGoAlone = errors.New("the shared commit failed")

// startWriter starts one if it is needed. The caller holds the class's mutex.
func (p *Publisher) startWriter(c *class) {
	if len(c.waiting) > 0 && c.writers <= c.slow && c.writers < mostWriters {
		c.writers++
		go p.write(c)
	}
}

func (p *Publisher) countSlow(c *class, change int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slow += change
	p.startWriter(c)
}

// write commits what waits, until nothing does. Nothing is held back to fill a
// group: one forms while the commit before it is under way.
func (p *Publisher) write(c *class) {
	for {
		tickets := c.take()
		if tickets == nil {
			return
		}
		group := make([]*rows, len(tickets))
		for i, t := range tickets {
			group[i] = t.rows
		}
		ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
		overdue := time.AfterFunc(slowCommit, func() { p.countSlow(c, 1) })
		ids, err := p.insert(ctx, group)
		if !overdue.Stop() {
			p.countSlow(c, -1)
		}
		cancel()
		if refusedData(err) || len(group) > 1 && blocked(err) {
			err = errGoAlone
		}
		for _, t := range tickets {
			a := answer{err: err}
			if err == nil {
				a.ids, ids = ids[:t.rows.len():t.rows.len()], ids[t.rows.len():]
			}
			t.answer <- a
		}
	}
}

// take returns the next group, or else ends the caller's turn as a writer:
// nothing waits, or another writer is not slow.
func (c *class) take() []*ticket {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = slices.DeleteFunc(c.waiting, func(t *ticket) bool {
		select {
		case <-t.gone:
			return true
		default:
			return false
		}
	})
	if len(c.waiting) == 0 || c.writers-c.slow > 1 {
		c.writers--
		return nil
	}
	size := min(len(c.waiting), largestGroup)
	tickets := slices.Clone(c.waiting[:size])
	c.waiting = slices.Delete(c.waiting, 0, size)
	return tickets
}

// blocked reports a lock time-out or a deadlock, as when a publisher's open
// transaction holds one of the keys.
func blocked(err error) bool {
	state := pgdb.State(err)
	return state == "55P03" || state == "40P01"
}

var errOnlyLooking = errors.New("the transaction only looked for the bad value")

func (p *Publisher) storeAlone(ctx context.Context, r *rows) ([]int64, error) {
	ids, err := p.insert(ctx, []*rows{r})
	if !refusedData(err) {
		return ids, err
	}
	failure := p.db.Transact(ctx, pgdb.Repeatable, func(tx *pgdb.Tx) error {
		if failure := tx.Flush(ctx); failure != nil {
			return failure
		}
		err = locate(ctx, tx.Conn(), r, err)
		return errOnlyLooking
	})
	if !errors.Is(failure, errOnlyLooking) {
		return nil, failure
	}
	return nil, err
}

// insert stores a group in one round trip, and returns an id for every row.
func (p *Publisher) insert(ctx context.Context, group []*rows) ([]int64, error) {
	table := group[0].table
	count, size, keys := 0, 0, 0
	for _, r := range group {
		count, size, keys = count+r.len(), size+len(r.text), keys+r.count(table.key, 2)
	}
	columns := used(group...)
	sql, arguments := insertion(group, columns)
	ids := make([]int64, 0, count)
	var byKey map[string]int64
	var began time.Time

	err := p.db.Transact(ctx, pgdb.Durable, func(tx *pgdb.Tx) error {
		began = time.Now()
		if keys == 0 {
			tx.Queue(sql+" RETURNING notificationid", arguments...).Query(func(inserted pgx.Rows) (err error) {
				ids, err = pgx.AppendRows(ids, inserted, pgx.RowTo[int64])
				return err
			})
			return nil
		}
		if keys > 1 {
			// Two transactions that took the same keys in different orders would deadlock.
			tx.Queue("SELECT pg_advisory_xact_lock($1, $2)", keyLocks, int32(table.oid))
		}
		byKey = map[string]int64{}
		collect := func(found pgx.Rows) error {
			var id int64
			var key string
			_, err := pgx.ForEachRow(found, []any{&id, &key}, func() error {
				if key == "" {
					ids = append(ids, id)
				} else {
					byKey[key] = id
				}
				return nil
			})
			return err
		}
		tx.Queue("WITH added AS ("+sql+" RETURNING notificationid, idempotencykey) SELECT notificationid, '' FROM added WHERE idempotencykey IS NULL", arguments...).Query(collect)
		// A statement of its own also sees the rows of those that won a race.
		tx.Queue("SELECT t.* FROM unnest($1::text[]) k, LATERAL (SELECT notificationid, idempotencykey FROM "+table.relation+" WHERE idempotencykey = k LIMIT 1) t",
			arguments[slices.Index(columns, table.key)]).Query(collect)
		return nil
	})
	if err != nil {
		return nil, err
	}
	// A kilobyte takes about as long as a row.
	p.observe(time.Since(began), max(count, size>>10))
	if keys == 0 && len(ids) == count {
		return ids, nil
	} else if keys == 0 {
		return nil, errVanished
	}
	return merge(group, ids, byKey)
}

// merge returns the id of each row, given those of the rows without a key in order.
func merge(group []*rows, unkeyed []int64, byKey map[string]int64) (ids []int64, err error) {
	for _, r := range group {
		for i := range r.len() {
			var id int64
			var found bool
			if key := r.row(i)[r.table.key]; key.form > null {
				id, found = byKey[string(r.value(key))]
			} else if found = len(unkeyed) > 0; found {
				id, unkeyed = unkeyed[0], unkeyed[1:]
			}
			if !found {
				return nil, errVanished
			}
			ids = append(ids, id)
		}
	}
	return ids, nil
}

var errVanished = errors.New("a row was removed as it was stored, by vacuum or by a trigger on the class table")
