package dispatch

import (
	"context"
	"time"

	"distributor/internal/plan"
	"distributor/schedule"
	"distributor/workitem"
)

// A line is what the loop believes of one line of the queue.
type line struct {
	// route is nil for an unrouted line.
	route *plan.Route
	// Nothing is believed to lie below floor, and the first row is due at due,
	// which is zero if there is none. Both are on the database's clock.
	floor workitem.Mark
	due   time.Time
	// restUntil spaces out claims that find nothing. retry says that one was put
	// off by that, or came a moment before the work was due.
	restUntil time.Time
	retry     bool
}

func (l *line) isDue(now time.Time) bool { return !l.due.IsZero() && !l.due.After(now) }

const (
	// floorSlack allows for rows that commit a little after they were stamped.
	floorSlack     = time.Second
	defaultQuantum = time.Second
	// A database that crashes uses its last transaction ids again, perhaps before
	// any query of this node has failed. So the last seconds are read twice.
	rewindEvery = 5 * time.Second
	rescanEvery = 30 * time.Second
	resetEvery  = 5 * time.Minute
	// settleTime allows for changes to the lines that were in doubt, or committed late.
	settleTime = 5 * time.Second
	// thrift is how many times as long as a full scan took the next one waits.
	thrift = 500
)

// knowsLines reports whether a survey of the lines would find nothing new:
// only a node at work changes them without a signal.
func (d *Dispatcher) knowsLines() bool { return d.nodes == 1 && time.Since(d.workedAt) > settleTime }

func (d *Dispatcher) mark(marks []workitem.Mark) {
	for _, m := range marks {
		l := d.lines[m.Line]
		if l == nil {
			continue
		}
		if l.due.IsZero() || m.At.Before(l.due) {
			l.due = m.At
		}
		if floor := m.At.Add(-floorSlack); floor.Before(l.floor.At) {
			l.floor.At = floor
		}
	}
}

// look surveys as much of the database as the inbox or the time asks for.
func (d *Dispatcher) look(ctx context.Context, in inbox) {
	now := time.Now()
	reset := in.reset || now.After(d.resetAt)
	rescan := reset || in.rescan || now.After(d.rescanAt)
	if reset {
		d.cursor = workitem.Cursor{}
	} else if now.After(d.rewindAt) {
		d.cursor, d.earlier, d.rewindAt = d.earlier[0], [2]workitem.Cursor{d.earlier[1], d.cursor}, now.Add(rewindEvery)
	}
	if rescan {
		for _, l := range d.lines {
			l.floor.At = time.Time{}
		}
	}
	asked, routine := rescan || in.survey, !now.Before(d.surveyAt)
	if !asked && !routine && !in.look {
		return
	}

	if err := d.survey(ctx, asked || routine && !d.knowsLines()); err != nil {
		d.fail(ctx, "looking for work", err)
		d.surveyAt = time.Time{}
	} else if asked || routine {
		ended := time.Now()
		d.surveyAt = ended.Add(schedule.OnIdleTick(ended, d.quantum))
	}
	rest := thrift * time.Since(now)
	if rescan {
		d.rescanAt = now.Add(min(max(rescanEvery, rest), time.Hour))
	}
	if reset {
		d.resetAt = now.Add(min(max(resetEvery, rest), time.Hour))
		d.earlier, d.rewindAt = [2]workitem.Cursor{d.cursor, d.cursor}, now.Add(rewindEvery)
	}
}

// survey looks for arrivals and, with lines, raises each floor to the first row.
func (d *Dispatcher) survey(ctx context.Context, lines bool) error {
	var floors []workitem.Mark
	if lines {
		for _, l := range d.lines {
			floors = append(floors, l.floor)
		}
	}
	began := d.Store.Now()
	found, err := d.Store.Survey(ctx, d.cursor, d.classIDs, floors)
	if err != nil {
		return err
	}

	d.cursor = found.Cursor
	for i := 0; len(found.Arrivals) > 0 && i < len(d.classes); i++ {
		d.classes[i].arrived(found.Arrivals[d.classes[i].ID])
		d.waker.Found()
	}
	if lines {
		for _, l := range d.lines {
			l.floor.At, l.due = began.Add(-floorSlack), time.Time{}
		}
		d.mark(found.Due)
	}
	return nil
}
