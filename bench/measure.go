package main

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
)

// figure is one number from one run. Its name ends with its unit.
type figure struct {
	name  string
	value float64
}

const (
	rateFigure      = "a second"
	walFigure       = "WAL, B each"
	memoryFigure    = "peak memory, MB"
	medianFigure    = "median, ms"
	p99Figure       = "p99, ms"
	cpuFigure       = "% of a core"
	soakFigure      = "last tenth, % of first"
	evenSoakFigure  = "the same at equal machine speed, %"
	libxsltFigure   = "times libxslt"
	oneStatusFigure = "one status, ms"
	explainFigure   = "explain, ms"
	statusFigure    = "status command, ms"
)

func rateSince(start time.Time, n int) figure {
	return figure{rateFigure, float64(n) / time.Since(start).Seconds()}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// deliver publishes everything, and times it until the receiver has accepted that many and no outcome is outstanding.
func (t *trial) deliver(accepted int) (figure, error) {
	publish, err := t.publish(t)
	if err != nil {
		return figure{}, err
	}
	start := time.Now()
	if err := publish(); err != nil {
		return figure{}, err
	}
	err = t.finish(accepted)
	return rateSince(start, t.size), err
}

func measureRate(t *trial) ([]figure, error) {
	var before, after float64
	const walPosition = "SELECT (pg_current_wal_insert_lsn() - '0/0')::float8"
	if err := t.db.QueryRow(t.ctx, walPosition).Scan(&before); err != nil {
		return nil, err
	}
	rate, err := t.deliver(t.size)
	if err != nil {
		return nil, err
	}
	if err := t.db.QueryRow(t.ctx, walPosition).Scan(&after); err != nil {
		return nil, err
	}
	return []figure{rate, {walFigure, (after - before) / float64(t.size)}}, t.verify(t.size, 0)
}

func measureDevices(t *trial) ([]figure, error) {
	_, err := t.db.Exec(t.ctx, `INSERT INTO distributor.subscriber_devices (subscriber_id, device_name, device_type_name, device_address, delivery_channel_name)
		SELECT seq, 'work', 'email', 'u' || seq || '@example.com', 'Out' FROM generate_series(0, $1::int - 1) seq`, t.size)
	if err != nil {
		return nil, err
	}
	return measureRate(t)
}

func measureHalfFailing(t *trial) ([]figure, error) {
	failed := t.size / 2
	rate, err := t.deliver(t.size - failed)
	if err != nil {
		return nil, err
	}
	return []figure{rate}, t.checkTally(map[string]int{"delivered": t.size - failed, "failed": failed})
}

func measureReplay(t *trial) ([]figure, error) {
	if _, err := measureHalfFailing(t); err != nil {
		return nil, err
	}
	start := time.Now()
	if _, err := t.command("replay", "--application", "Bench", "--class", firstClass); err != nil {
		return nil, err
	}
	if err := t.finish(t.size); err != nil {
		return nil, err
	}
	return []figure{rateSince(start, t.size/2)}, t.verify(t.size, 0)
}

// measureVacuum times a node that starts with everything past its retention.
func measureVacuum(t *trial) ([]figure, error) {
	if _, err := measureRate(t); err != nil {
		return nil, err
	}
	if err := t.sleep(1100 * time.Millisecond); err != nil {
		return nil, err
	}
	t.applicationXML = element("Vacuum", element("RetentionAge", "PT1S"))
	t.workers[0].stop()
	start := time.Now()
	if err := t.startNodes(); err != nil {
		return nil, err
	}
	err := t.pollWhile("SELECT max(NotificationId) IS NOT NULL FROM bench." + firstClass)
	return []figure{rateSince(start, t.size)}, err
}

// probe publishes one notification at a time, at uneven intervals, while more says so.
// It returns the moment before each COMMIT.
func (t *trial) probe(more func(sent int) bool) (commits []time.Time, err error) {
	for err == nil && more(len(commits)) {
		if err = t.sleep(15*time.Millisecond + rand.N(20*time.Millisecond)); err == nil {
			err = pgx.BeginFunc(t.ctx, t.db, func(tx pgx.Tx) error {
				err := t.system.insert(tx, firstProbe+len(commits))
				commits = append(commits, time.Now())
				return err
			})
		}
	}
	return commits, err
}

// latencies waits for the probes, and for that many other notifications.
func (t *trial) latencies(commits []time.Time, others int) ([]figure, error) {
	if err := t.finish(others + len(commits)); err != nil {
		return nil, err
	}
	arrivals, err := t.receiver.probes(len(commits))
	if err != nil {
		return nil, err
	}
	delays := make([]float64, len(commits))
	for i, commit := range commits {
		delays[i] = milliseconds(arrivals[i].Sub(commit))
	}
	return []figure{{medianFigure, median(delays)}, {p99Figure, percentile(delays, 99)}}, t.verify(others, len(commits))
}

func measureIdleLatency(t *trial) ([]figure, error) {
	if err := t.sleep(time.Second); err != nil {
		return nil, err
	}
	commits, err := t.probe(func(sent int) bool { return sent < t.size })
	if err != nil {
		return nil, err
	}
	return t.latencies(commits, 0)
}

// measureBusyLatency probes from the moment the bulk send commits until it has arrived.
func measureBusyLatency(t *trial) ([]figure, error) {
	publish, err := t.publish(t)
	if err == nil {
		err = publish()
	}
	if err != nil {
		return nil, err
	}
	commits, err := t.probe(func(sent int) bool {
		accepted, err := t.receiver.await(0) // An error comes up again in latencies.
		return sent == 0 || err == nil && accepted < t.size+sent-1
	})
	if err != nil {
		return nil, err
	}
	return t.latencies(commits, t.size)
}

// measureIdleCPU counts the node and every process of the PostgreSQL server.
func measureIdleCPU(t *trial) ([]figure, error) {
	duration := time.Duration(t.size) * time.Second
	if err := t.sleep(duration / 6); err != nil {
		return nil, err
	}
	before, err := t.cpuUsed()
	if err := errors.Join(err, t.sleep(duration)); err != nil {
		return nil, err
	}
	after, err := t.cpuUsed()
	return []figure{{cpuFigure, 100 * float64(after-before) / float64(duration)}}, err
}

func (t *trial) cpuUsed() (total time.Duration, err error) {
	var pids []int
	err = t.db.QueryRow(t.ctx, `SELECT array_agg(pid) || split_part(pg_read_file('postmaster.pid'), E'\n', 1)::int FROM pg_stat_activity`).Scan(&pids)
	if err != nil {
		return 0, err
	}
	for _, pid := range append(pids, t.workers[0].Pid) {
		used, err := cpuTime(pid)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // One that has ended is counted in its parent.
			return 0, err
		}
		total += used
	}
	return total, nil
}
