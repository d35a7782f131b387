package timeout

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestADeadlineIsNeverEarlyAndHardlyLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var d Deadline
		var inForce time.Time
		to := time.Now()
		for _, step := range rapid.SliceOf(rapid.Int64Range(-3*int64(slack), 3*int64(slack))).Draw(t, "steps") {
			to = to.Add(time.Duration(step))
			err := d.Move(to, func(at time.Time) error {
				inForce = at
				return nil
			})
			if late := inForce.Sub(to); err != nil || late < 0 || late > slack {
				t.Fatalf("the deadline is %v late: %v", late, err)
			}
		}
	})
}
