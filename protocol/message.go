package protocol

import (
	"context"

	"github.com/google/uuid"
)

// A Message is what goes on the wire: one notification, a digest or a multicast.
type Message struct {
	// Context ends when the send must be interrupted: the work item timed out,
	// or the node is out of time to shut down. Many messages share one.
	Context context.Context

	// ID is the same on every attempt, so that receivers can drop repeats.
	ID uuid.UUID

	// Application and Class name the notification class.
	Application, Class string

	// Recipients has one entry, unless the driver has RecipientLists.
	Recipients []Recipient

	// Multicast says that recipients must not see each other.
	Multicast bool

	// Fields are the class's protocol fields, except To.
	Fields Fields

	// Body is the formatted content, in UTF-8. It is read-only.
	Body []byte

	// MediaType is what the formatter produced, such as text/html,
	// text/plain or application/json.
	MediaType string

	// CompactJSON says that Body is known to be valid JSON with no white space
	// between its tokens, so that it can be nested as it is.
	CompactJSON bool
}

// A Recipient is one addressee of a message.
type Recipient struct {
	// Address is the To field if the class has one, else the DeviceAddress.
	// It may be empty.
	Address string

	// NotificationID is the recipient's notification; of a digest, the first.
	NotificationID int64

	// SubscriberID, DeviceTypeName and Locale are the notification's, or empty.
	SubscriberID, DeviceTypeName, Locale string

	// Secrets are the device's own signing secrets, if it has any.
	Secrets []string
}
