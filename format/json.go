package format

import (
	"context"
	"encoding/base64"
	"strings"
	"unsafe"

	"distributor/internal/jsontext"
)

// jsonFormatter writes an object of a notification's fields, or for a digest
// an array of them. It allocates nothing.
type jsonFormatter struct {
	keys   []string // `"Name":`, with a comma in front of all but the first
	digest bool
}

func openJSON(c Config) (Formatter, error) {
	return &jsonFormatter{keys: jsonKeys(c.Fields), digest: c.Digest}, nil
}

func jsonKeys(fields []string) []string {
	keys := make([]string, len(fields))
	for i, name := range fields {
		keys[i] = string(jsontext.AppendString(nil, name)) + ":"
		if i > 0 {
			keys[i] = "," + keys[i]
		}
	}
	return keys
}

func (f *jsonFormatter) Format(_ context.Context, dst []byte, notifications []Notification) (Content, error) {
	if f.digest {
		dst = append(dst, '[')
	}
	for i := range notifications {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendJSONObject(dst, f.keys, notifications[i].Values)
	}
	if f.digest {
		dst = append(dst, ']')
	}
	return Content{Body: dst, MediaType: "application/json", CompactJSON: true}, nil
}

func appendJSONObject(dst []byte, keys []string, values []Value) []byte {
	dst = append(dst, '{')
	for i, key := range keys {
		dst = appendJSONValue(append(dst, key...), values[i])
	}
	return append(dst, '}')
}

func appendJSONValue(dst []byte, v Value) []byte {
	switch v.Type {
	case Null:
		return append(dst, "null"...)
	case Boolean:
		return append(dst, v.boolText()...)
	case Integer, Decimal, Money, Float:
		// JSON has no NaN or Infinity, so they become strings as in Postgres's to_json.
		if endsInDigit(v.Text) {
			return append(dst, v.Text...)
		}
	case Timestamp, TimestampTZ:
		if v.hasCalendarForm() {
			return append(appendRFC3339(append(dst, '"'), v.Text), '"')
		}
	case JSON:
		return appendCompact(dst, v.Text)
	case Binary:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), readOnlyBytes(v.Text)), '"')
	}
	return jsontext.AppendString(dst, v.Text)
}

// readOnlyBytes spares a copy. The result must not be written to.
func readOnlyBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// appendCompact copies valid JSON without the white space between its tokens.
func appendCompact(dst []byte, text string) []byte {
	start := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i = closingQuote(text, i)
		case c <= ' ':
			dst = append(dst, text[start:i]...)
			start = i + 1
		}
	}
	return append(dst, text[start:]...)
}

// closingQuote finds the end of the JSON string that opens at text[at].
func closingQuote(text string, at int) int {
	for {
		n := strings.IndexByte(text[at+1:], '"')
		if n < 0 {
			return len(text)
		}
		at += 1 + n
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}
