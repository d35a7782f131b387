package schedule

import (
	"testing"
	"time"
)

func TestIdleTicksAreShared(t *testing.T) {
	start := time.Date(2031, time.January, 6, 1, 0, 0, 0, time.UTC).Truncate(IdleTick)
	for _, offset := range []time.Duration{0, 1, IdleTick / 2, IdleTick - 1} {
		if wait := UntilIdleTick(start.Add(offset)); offset+wait != IdleTick {
			t.Errorf("%v into a tick, the wait is %v", offset, wait)
		}
	}
}
