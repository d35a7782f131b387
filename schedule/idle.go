package schedule

import "time"

// IdleTick is the interval of what an idle node does to keep watch.
const IdleTick = 800 * time.Millisecond

// UntilIdleTick returns the wait for the next tick. All who keep watch share it,
// because waking the process costs more than anything that they do.
func UntilIdleTick(now time.Time) time.Duration { return now.Truncate(IdleTick).Add(IdleTick).Sub(now) }
