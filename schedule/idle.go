package schedule

import "time"

// IdleTick is the interval of what an idle node does to keep watch. All who keep
// watch share its ticks, because waking a process costs more than what they then do.
const IdleTick = 800 * time.Millisecond

// UntilIdleTick returns the wait for the next tick.
func UntilIdleTick(now time.Time) time.Duration { return OnIdleTick(now, IdleTick) }

// OnIdleTick shortens a wait to end on the last tick within it, if there is one.
func OnIdleTick(now time.Time, wait time.Duration) time.Duration {
	if shorter := now.Add(wait).Truncate(IdleTick).Sub(now); shorter > 0 {
		return shorter
	}
	return wait
}
