// Package plan compiles a definition into what a node runs: formatters and
// protocols opened, expressions translated, and tables created to match.
package plan

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/uuid"

	"distributor/adf"
	"distributor/format"
	"distributor/internal/suggest"
	"distributor/protocol"
	"distributor/schedule"
	"distributor/throttle"
)

// A Plan is a compiled definition. Once it is bound to a database, nothing in
// it changes; a reload makes a new one.
type Plan struct {
	// Instance is the definition, with its defaults filled in.
	Instance *adf.Instance
	// Channels and Classes are in the order of the definition.
	Channels []*Channel
	Classes  []*Class
}

// Close closes the protocol of every channel.
func (p *Plan) Close() error {
	var errs []error
	for _, c := range p.Channels {
		if c.Protocol != nil {
			errs = append(errs, c.Protocol.Close())
		}
	}
	return errors.Join(errs...)
}

// Class returns the class called App.Class, in any letter case.
func (p *Plan) Class(name string) (*Class, error) {
	var known []string
	for _, class := range p.Classes {
		if strings.EqualFold(class.String(), name) {
			return class, nil
		}
		known = append(known, class.String())
	}
	return nil, fmt.Errorf("the definition has no class %q; %s", name, suggest.Hint(name, known))
}

// A Channel is an open delivery channel.
type Channel struct {
	// Name and ProtocolName are as in the definition.
	Name, ProtocolName string
	// Driver is the driver that opened Protocol.
	Driver   protocol.Driver
	Protocol protocol.Protocol
	// Destination is empty if each address is its own.
	Destination string
	// MaxConcurrency applies to each relay or origin.
	MaxConcurrency int
	// Serial says that the definition asks for one send at a time, so that
	// failures must be counted exactly even by a protocol that reads ahead.
	Serial bool
	// Rates limit the channel, and DestinationRates each of its destinations.
	Rates, DestinationRates []throttle.Rate
	// PauseAt and ResumeAt are the backlog marks for publishers.
	PauseAt, ResumeAt int
}

// DestinationOf returns where the channel delivers for an address.
func (c *Channel) DestinationOf(address string) string {
	if c.Destination != "" {
		return c.Destination
	}
	return protocol.URLDestination(address)
}

// OriginOf returns the relay or URL origin that a destination is reached through.
func (c *Channel) OriginOf(destination string) string {
	if c.Destination != "" {
		return c.Destination
	}
	return protocol.URLOrigin(destination)
}

// NeedsAddress reports whether a notification without an address has nowhere to go.
func (c *Channel) NeedsAddress() bool { return c.Destination == "" || c.Driver.RecipientLists }

// A Class is a compiled notification class.
type Class struct {
	*adf.Class
	// Application is the application that it belongs to.
	Application *adf.Application
	// ID and UID identify it in the database. They are set by binding.
	ID  int32
	UID uuid.UUID
	// Table is the quoted name of its table.
	Table string
	// Stored are the table's own fields, and Computed the computed ones.
	Stored, Computed []*Column
	// Format makes its bodies.
	Format format.Formatter
	// Closings says when its digests close.
	Closings schedule.Closings
	// Rates limit it across channels.
	Rates []throttle.Rate
	// Routes are the channels that it can use.
	Routes []*Route
	// Hash changes with its definition and its templates.
	Hash string
	// RouteQuery and OneGroupQuery batch its notifications.
	RouteQuery, OneGroupQuery Query

	// uses holds the fields of each of its protocols, even one with no channel.
	uses []*Use
}

func (c *Class) String() string { return c.Application.Name + "." + c.Name }

// Route returns the route through the named channel, in any letter case, or the
// only route if name is empty. It is nil if there is none.
func (c *Class) Route(name string) *Route {
	if name == "" && len(c.Routes) == 1 {
		return c.Routes[0]
	}
	for _, r := range c.Routes {
		if strings.EqualFold(r.Channel.Name, name) {
			return r
		}
	}
	return nil
}

// DefaultChannel is the channel of rows that name none, or "" if there is a choice.
func (c *Class) DefaultChannel() string {
	if route := c.Route(""); route != nil {
		return route.Channel.Name
	}
	return ""
}

// A Column is a value that Postgres gives for each notification.
type Column struct {
	adf.Position
	// Name is the field's name in the definition.
	Name string
	// SQL is an expression over the row n.
	SQL string
	// SQLType is the column's type, if it is stored.
	SQLType string
	// Type is the kind of its values. Binding sets it.
	Type format.Type
	// Grouping says that it keeps digests apart.
	Grouping bool
}

// A Use is how a class uses a protocol.
type Use struct {
	// ProtocolName is as in the definition.
	ProtocolName string
	// Settings are the execution settings.
	Settings *adf.ExecutionSettings
	// To is the field of that name, if the class has it, and Fields the others.
	To     *Column
	Fields []*Column
}

// A Route is one class's way through one channel.
type Route struct {
	*Use
	// Class and Channel are what it joins.
	Class   *Class
	Channel *Channel
	// LoadQuery reads the notifications of its work items.
	LoadQuery Query
}

// A Query is SQL that is written when it is first needed, after binding.
type Query struct {
	once sync.Once
	sql  string
}

// SQL returns what write gave at the first call.
func (q *Query) SQL(write func() string) string {
	q.once.Do(func() { q.sql = write() })
	return q.sql
}
