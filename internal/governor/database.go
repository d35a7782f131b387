package governor

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"distributor/internal/pgdb"
	"distributor/schedule"
	"distributor/throttle"
)

const (
	// idleStoreInterval is how often figures that hardly move are stored.
	idleStoreInterval = 15 * time.Second
	queryTimeout      = 30 * time.Second

	// Backlog scans are spaced by a multiple of the server's time for the last
	// one, so that their cost is bounded however large or bloated the queue is.
	busyScanSpacing, idleScanSpacing   = 50, 500
	busyScanInterval, idleScanInterval = 500 * time.Millisecond, 2 * time.Second
	longestScanInterval                = time.Minute
)

type overrides struct{ delivery, publishing throttle.Override }

// exchange reads the overrides and stores the node's state until ctx ends.
func (g *Governor) exchange(ctx context.Context, db *pgdb.DB) {
	var storedAt time.Time
	var stale bool
	for {
		query, cancel := context.WithTimeout(ctx, queryTimeout)
		err := g.readOverrides(query, db)
		report := g.report.Load()
		moving := busy(report) || len(standings(report)) > 2
		if stale = stale || moving || time.Since(storedAt) >= idleStoreInterval; stale && err == nil {
			if err = g.store(query, db); err == nil {
				// One more store shows the figures at rest.
				storedAt, stale = time.Now(), moving
			}
		}
		cancel()
		g.logFailure(ctx, err)

		select {
		case <-time.After(schedule.UntilIdleTick(time.Now())): // An override must arrive within a second.
		case <-g.storeNow:
			stale = true
		case <-ctx.Done():
			return
		}
	}
}

func (g *Governor) logFailure(ctx context.Context, err error) {
	// The engine reports a database that is away.
	if err != nil && ctx.Err() == nil {
		g.options.Log.Debug().Str("event", "throttle_query_failed").Err(err).Msg("throttling goes on with its last figures")
	}
}

func (g *Governor) readOverrides(ctx context.Context, db *pgdb.DB) error {
	conn, err := db.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()

	var read overrides
	var side string
	var delay time.Duration
	began := time.Now()
	rows, _ := conn.Query(ctx, "SELECT side, delay FROM distributor.throttle_overrides")
	if _, err := pgx.ForEachRow(rows, []any{&side, &delay}, func() error {
		if side == "delivery" {
			read.delivery = throttle.Override{Set: true, Delay: delay}
		} else {
			read.publishing = throttle.Override{Set: true, Delay: delay}
		}
		return nil
	}); err != nil {
		return err
	}
	// On an idle node this is all that tells the latency.
	g.Observe("", time.Since(began), 1)
	if *g.overrides.Swap(&read) != read {
		nudge(g.sampleNow)
	}
	return nil
}

// sizes is what the applications have in the database.
type sizes struct {
	applications []throttle.ApplicationSize
	// channels has the due backlog by name in lower case.
	channels map[string]int64
}

func (s *sizes) backlogs(marks []ChannelMarks) []throttle.ChannelBacklog {
	backlogs := make([]throttle.ChannelBacklog, len(marks))
	for i, m := range marks {
		backlogs[i] = throttle.ChannelBacklog{
			Channel: m.Channel, Due: s.channels[strings.ToLower(m.Channel)], PauseAt: int64(m.PauseAt), ResumeAt: int64(m.ResumeAt),
		}
	}
	return backlogs
}

// scan measures the database until ctx ends.
func (g *Governor) scan(ctx context.Context, db *pgdb.DB) {
	var took, lastCost time.Duration
	for {
		config := g.configuration.Load()
		if config.settings.DueBacklog > 0 || len(config.marks) > 0 {
			found, cost, err := readSizes(ctx, db, config.settings)
			// One slow scan on a busy machine says little about the next.
			if took, lastCost = min(cost, lastCost), cost; err == nil {
				g.sizes.Store(found)
				if len(found.channels) > 0 {
					nudge(g.sampleNow)
				}
			}
			g.logFailure(ctx, err)
		}
		// Traffic that begins meanwhile brings the next scan forward.
		for scanned := time.Now(); time.Since(scanned) < g.scanInterval(took); {
			wait := schedule.UntilIdleTick(time.Now())
			if busy(g.report.Load()) {
				wait = busyScanInterval
			}
			if !sleep(ctx, wait, nil) {
				return
			}
		}
	}
}

func (g *Governor) scanInterval(took time.Duration) time.Duration {
	report := g.report.Load()
	if report.Publishing.Incoming > 0 || len(standings(report)) > 2 || len(g.configuration.Load().marks) > 0 && busy(report) {
		return min(max(took*busyScanSpacing, busyScanInterval), longestScanInterval)
	}
	return min(max(took*idleScanSpacing, idleScanInterval), longestScanInterval)
}

// The last row has no application, and tells the server's time for the others.
const sizesQuery = `
SELECT application, lower(coalesce(channel, '')), due, 0::bigint, 0::bigint, interval '0' FROM distributor.due_backlog()
UNION ALL
SELECT application, '', 0, stored, history, '0' FROM distributor.stored_sizes($1, $2) WHERE $1 OR $2
UNION ALL
SELECT name, '', 0, 0, 0, '0' FROM distributor.applications
UNION ALL
SELECT '', '', 0, 0, 0, clock_timestamp() - statement_timestamp()`

func readSizes(ctx context.Context, db *pgdb.DB, s *throttle.Settings) (found *sizes, took time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	began := time.Now()

	found = &sizes{channels: map[string]int64{}}
	applications := map[string]throttle.ApplicationSize{}
	var row throttle.ApplicationSize
	var channel string
	var elapsed time.Duration
	rows, _ := db.Query(ctx, sizesQuery, s.SpoolMultiplier > 0, s.TrackingMultiplier > 0)
	_, err = pgx.ForEachRow(rows, []any{&row.Application, &channel, &row.Due, &row.Stored, &row.History, &elapsed}, func() error {
		if took = max(took, elapsed); row.Application == "" {
			return nil
		}
		sum := applications[row.Application]
		applications[row.Application] = throttle.ApplicationSize{
			Application: row.Application, Due: sum.Due + row.Due, Stored: sum.Stored + row.Stored, History: sum.History + row.History,
		}
		if row.Due > 0 {
			found.channels[channel] += row.Due
		}
		return nil
	})
	if err != nil {
		return nil, time.Since(began), err
	}
	for _, name := range slices.Sorted(maps.Keys(applications)) {
		found.applications = append(found.applications, applications[name])
	}
	return found, took, nil
}
