// Package timeout bounds one request: it reads the channel argument, and keeps the deadline.
package timeout

import (
	"fmt"
	"time"

	"distributor/adf"
	"distributor/protocol"
)

// Argument is the argument's name.
const Argument = "RequestTimeout"

// FromArguments returns the time-out, written as PT30S or 30s, or usual if there is none.
func FromArguments(arguments protocol.Fields, usual time.Duration) (time.Duration, error) {
	text := arguments.Get(Argument)
	if text == "" {
		return usual, nil
	}
	limit, ok := adf.ParseDuration(text)
	if !ok {
		limit, _ = time.ParseDuration(text) // It is zero after an error.
	}
	if limit <= 0 {
		return 0, &protocol.ArgumentError{Name: Argument, Problem: fmt.Sprintf("%q is not a duration above zero; write PT30S", text)}
	}
	return limit, nil
}
