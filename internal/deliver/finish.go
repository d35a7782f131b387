package deliver

import (
	"cmp"
	"time"

	"distributor/internal/idset"
	"distributor/schedule"
	"distributor/workitem"
)

// unreadableWait is how long a work item rests after its rows could not be read.
const unreadableWait = time.Second

// finish ends what has run out of chances, puts the rest back in the queue, and
// frees the thread once that is committed. It leaves the context alive, since
// ending it would close a connection that is still watching it.
func (a *attempt) finish() {
	p := a.pool
	p.mu.Lock()
	if a.timer != nil {
		a.timer.Stop()
	}
	var release workitem.Release
	rest := a.item.Pending.Len() > len(a.left)
	if rest {
		release = a.decide(p.Store.Now())
	}
	a.stop(yielded)
	a.origin.leave(a)
	delete(p.starved, a)
	if a.limiter != nil {
		a.limiter.leave()
	}
	committed := p.recorder.Release(a.item, release)
	p.mu.Unlock()
	if Distributor(a.item.Route.Class.Application, p.Node).ThreadPoolSize > 0 {
		p.recorder.Hurry()
	}

	<-committed
	// The dispatcher must know of the work before the pool looks idle.
	if rest {
		p.Released(workitem.Mark{Line: a.item.Line, At: release.DueAt})
	}
	if a.requeued {
		p.Released(workitem.Mark{Line: workitem.Line{Class: a.item.Line.Class, Bulk: a.item.Line.Bulk}, At: p.Store.At(a.began)})
	}
	p.mu.Lock()
	delete(p.attempts, a.item)
	p.mu.Unlock()
	close(a.done)
	p.Hungry()
}

// decide applies the retry rules to an attempt that leaves notifications pending.
func (a *attempt) decide(now time.Time) workitem.Release {
	item, class := a.item, a.item.Route.Class
	release := workitem.Release{DueAt: item.DueAt, Retries: item.Retries, BackingOffSince: a.backingOffSince}
	switch {
	case a.stopped == lost:
	case a.expired(now):
		a.endRest(workitem.Expired, now, func(workitem.Past) string { return expiredReason(class) })
	case a.stopped == yielded:
	case a.stopped == unreadable:
		release.DueAt, release.Waiting = now.Add(unreadableWait), "database"
	case a.stopped == backedOff:
		release.DueAt, release.Waiting = a.resumeAt, "back_off"
		if class.ExpirationAge == 0 && !a.backingOffSince.IsZero() && now.Sub(a.backingOffSince) >= backOffLimit {
			a.endRest(workitem.Failed, now, func(workitem.Past) string { return "the destination asked to wait for three days: " + a.cause })
		}
	default:
		delay, ok := schedule.Retry(item.Route.Settings.RetrySchedule, item.Retries)
		release.DueAt, release.Waiting, release.Retries = now.Add(delay), "retry", item.Retries+1
		if !ok {
			untried := a.untriedReason()
			a.endRest(workitem.Failed, now, func(past workitem.Past) string { return cmp.Or(past.Error, untried) })
		}
	}
	// Coming back at the last expiry shows it at once.
	if last := workitem.Latest(item.NewestAt, item.AgeFrom).Add(class.ExpirationAge); class.ExpirationAge > 0 && last.Before(release.DueAt) {
		release.DueAt = last
	}
	return release
}

// expired reports whether every notification of the work item has expired.
func (a *attempt) expired(now time.Time) bool {
	return !a.item.Unconfirmed() && expiry(a.item, a.item.NewestAt, now)
}

func (a *attempt) endRest(status workitem.Status, now time.Time, reason func(workitem.Past) string) {
	for id := range a.item.Pending.Without(idset.Of(a.left...)).All() {
		past := a.past[id]
		a.record(workitem.Outcome{ID: id, Status: status, Attempts: past.Attempts, Reply: reason(past), Finished: now})
	}
}
