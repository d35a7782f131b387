package protocol

import (
	"strings"
	"time"
	"unicode/utf8"
)

// A Result says what became of one recipient.
type Result uint8

const (
	// Retry is a temporary or unclassified failure. It uses up a retry delay
	// and counts toward FailuresBeforeAbort.
	Retry Result = iota
	// Delivered means that the destination has accepted responsibility.
	Delivered
	// Rejected is a permanent refusal of this recipient alone.
	Rejected
	// BackOff means that the destination asked for a pause. It uses up no delay.
	BackOff
	// ChannelFault is a failure that no row could cause, such as a wrong
	// password. The channel is held and probed, and no delay is used up.
	ChannelFault
	// NotSent hands a message back untouched: no part of it that the
	// destination could act on was sent, and the cause was another message.
	NotSent
)

// String returns the result's name in diagnostics.
func (r Result) String() string {
	names := [...]string{"retry", "delivered", "rejected", "back_off", "channel_fault", "not_sent"}
	if int(r) >= len(names) {
		return "unknown"
	}
	return names[r]
}

// An Outcome is a protocol's report on one recipient. Its zero value is a retry.
type Outcome struct {
	// Result says what the engine does next.
	Result Result

	// Reply is the remote reply or the cause, without any secret. The engine
	// passes it through [Storable].
	Reply string

	// Wait goes with BackOff: how long the destination asked for, or zero if it
	// said only that it is too busy.
	Wait time.Duration

	// Suppress goes with Rejected: the address is to get nothing more.
	Suppress bool
}

// MaxReply is the number of characters kept of a remote reply.
const MaxReply = 2048

// Storable is [StorableUncut] of the first [MaxReply] characters of text.
func Storable(text string) string {
	if len(text) > MaxReply {
		count := 0
		for i := range text {
			if count == MaxReply {
				text = text[:i]
				break
			}
			count++
		}
	}
	return StorableUncut(text)
}

// StorableUncut replaces what Postgres cannot store: NUL and invalid UTF-8.
func StorableUncut(text string) string {
	const replacement = string(utf8.RuneError)
	return strings.ReplaceAll(strings.ToValidUTF8(text, replacement), "\x00", replacement)
}
