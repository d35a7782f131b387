package timeout

import "time"

// slack is how much later than asked a deadline may be.
const slack = 10 * time.Millisecond

// A Deadline is one of a connection's. Moving it resets a timer, so requests that
// follow closely share one.
type Deadline struct{ at time.Time }

// Move makes the deadline to, or a little later, by calling set if need be.
func (d *Deadline) Move(to time.Time, set func(time.Time) error) error {
	if !d.at.Before(to) && d.at.Sub(to) <= slack {
		return nil
	}
	d.at = to.Add(slack)
	return set(d.at)
}
