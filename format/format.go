// Package format turns notifications into message bodies. It holds the
// formatter contract and the template, JSON and XSLT formatters.
package format

import (
	"context"
	"time"

	"distributor/protocol"
)

// A Formatter makes the content of a class's messages. It is called
// concurrently. An error fails that message for good, and no other.
type Formatter interface {
	// Format appends the body to dst. It gets one notification, or the members
	// of a digest in id order, and must not keep them.
	Format(ctx context.Context, dst []byte, notifications []Notification) (Content, error)
}

// Content is a formatted message.
type Content struct {
	// Body is UTF-8.
	Body []byte
	// MediaType is text/plain, text/html, application/json or the like.
	MediaType string
	// CompactJSON vouches for Body as [protocol.Message] describes.
	CompactJSON bool
	// Fields are protocol fields that come with the body, such as a translated
	// Subject. They take the place of the class's fields of the same name.
	Fields protocol.Fields
}

// A Driver describes a formatter to the engine and opens it for a class.
type Driver struct {
	// Name is the ClassName that definitions use.
	Name string

	// Arguments lists the arguments that the formatter understands; any other
	// is an error in the definition.
	Arguments []string

	// Open compiles everything that the formatter will need, so that a broken
	// file stops validate and not a delivery. It blames an argument with
	// [protocol.ArgumentError], and joins several errors with errors.Join.
	Open func(Config) (Formatter, error)
}

// Config is what a formatter knows of its class.
type Config struct {
	// Directory is where relative paths start: the application's base folder.
	Directory string
	// Arguments are those of the ContentFormatter element.
	Arguments protocol.Fields
	// Fields names the stored fields and then the computed ones, as the ADF
	// spells them, in the order of [Notification.Values].
	Fields []string
	// Digest and Multicast say how the class groups its notifications. The
	// formatter of a multicast class cannot see the recipient.
	Digest, Multicast bool
	// TimeZone is the class's, in which times are shown. It is never nil.
	TimeZone *time.Location
}

// A Describer is a formatter with more to tell the engine.
type Describer interface {
	// Fingerprint changes whenever a file that the formatter compiled does.
	Fingerprint() []byte
	// SuppliedFields names the protocol fields that all of its content has.
	SuppliedFields() []string
}

// A Notification is one row of a class table. In a multicast, only
// DeliveryChannelName, DeviceTypeName, SubscriberLocale and Values are set.
type Notification struct {
	// ID is the NotificationId.
	ID int64
	// The built-in columns, after device look-up. NULL is the empty string.
	SubscriberID, DeviceName, DeviceTypeName, DeviceAddress string
	// More built-in columns.
	DeliveryChannelName, SubscriberLocale, IdempotencyKey string
	// SendAfter is Null or a TimestampTZ.
	SendAfter Value
	// Values has one entry for each of [Config.Fields].
	Values []Value
}

// A Value is one field of a notification.
type Value struct {
	// Type says how to read Text.
	Type Type
	// Text is the value as Postgres prints it with DateStyle ISO in UTC, such as
	// "t", "12.5000" or "2027-01-02 11:26:00.5+00". Of Binary it is the bytes.
	Text string
}

// A Type is the kind of a [Value].
type Type uint8

// The types of values. Money is a decimal that was declared money or smallmoney;
// Timestamp has no time zone; anything else that Postgres can print is Text.
const (
	Null Type = iota
	Text
	Integer
	Decimal
	Money
	Float
	Boolean
	Date
	Timestamp
	TimestampTZ
	JSON
	Binary
)
