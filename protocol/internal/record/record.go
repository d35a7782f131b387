// Package record writes a message as one line of JSON, for files and programs.
package record

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"distributor/internal/jsontext"
	"distributor/protocol"
)

// Opening is how every line written by [Encoder.Archive] begins.
const Opening = `{"message_id":"`

// An Encoder makes lines. Each is valid until the next. Its zero value is ready
// to use, and it is not safe for concurrent use.
type Encoder struct{ line []byte }

// Archive returns the line for a file, in which a JSON body is nested.
func (e *Encoder) Archive(m *protocol.Message) []byte {
	e.line = append(e.line[:0], '{')
	e.envelope(m)
	if m.CompactJSON {
		e.line = append(append(e.line, m.Body...), "}\n"...)
		return e.line
	}
	if nested := bytes.NewBuffer(e.line); strings.HasSuffix(m.MediaType, "json") && utf8.Valid(m.Body) && json.Compact(nested, m.Body) == nil {
		e.line = append(nested.Bytes(), "}\n"...)
		return e.line
	}
	return e.textBody(m)
}

// Request returns the line for a program, whose body is always a string.
func (e *Encoder) Request(id uint64, m *protocol.Message) []byte {
	e.line = append(strconv.AppendUint(append(e.line[:0], `{"id":`...), id, 10), ',')
	e.envelope(m)
	return e.textBody(m)
}

func (e *Encoder) textBody(m *protocol.Message) []byte {
	e.line = append(jsontext.AppendString(e.line, string(m.Body)), "}\n"...)
	return e.line
}

// envelope writes everything up to the body's value.
func (e *Encoder) envelope(m *protocol.Message) {
	to := &m.Recipients[0]
	e.line = append(e.line, Opening[1:]...)
	for _, part := range [...][]byte{m.ID[:4], m.ID[4:6], m.ID[6:8], m.ID[8:10], m.ID[10:]} {
		e.line = append(hex.AppendEncode(e.line, part), '-')
	}
	e.line[len(e.line)-1] = '"'
	e.text(`,"application":`, m.Application)
	e.text(`,"class":`, m.Class)
	e.line = strconv.AppendInt(append(e.line, `,"notification_id":`...), to.NotificationID, 10)
	e.text(`,"recipient":`, to.Address)
	e.optional(`,"subscriber_id":`, to.SubscriberID)
	e.optional(`,"device_type_name":`, to.DeviceTypeName)
	e.optional(`,"locale":`, to.Locale)
	e.fields(`,"fields":{`, m.Fields, true)
	e.fields(`,"binary_fields":{`, m.Fields, false)
	e.text(`,"media_type":`, m.MediaType)
	e.line = append(e.line, `,"body":`...)
}

func (e *Encoder) text(key, value string) {
	e.line = jsontext.AppendString(append(e.line, key...), value)
}

func (e *Encoder) optional(key, value string) {
	if value != "" {
		e.text(key, value)
	}
}

// fields writes an object of the fields that are text, or of those that are not.
func (e *Encoder) fields(opening string, fields protocol.Fields, text bool) {
	before := opening
	for _, f := range fields {
		if utf8.ValidString(f.Value) != text {
			continue
		}
		if !text {
			f.Value = base64.StdEncoding.EncodeToString([]byte(f.Value))
		}
		e.text(before, f.Name)
		e.text(":", f.Value)
		before = ","
	}
	if before != opening {
		e.line = append(e.line, '}')
	}
}
