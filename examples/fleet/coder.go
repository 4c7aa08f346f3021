package main

import (
	"bytes"
	"encoding/gob"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
)

// Elements travel between workers as gobs. An lbr.Counts is an encoding.BinaryMarshaler,
// so within a gob it has the form of stored counts. A gob need not be deterministic,
// and therefore every key is a string.
func init() {
	beam.RegisterCoder(reflect.TypeFor[sum](), encodeSum, decodeSum)
	beam.RegisterCoder(reflect.TypeFor[part](), encodePart, decodePart)
	beam.RegisterCoder(reflect.TypeFor[output](), encodeOutput, decodeOutput)
	beam.RegisterCoder(reflect.TypeFor[recipe](), encodeRecipe, decodeRecipe)
	beam.RegisterCoder(reflect.TypeFor[failure](), encodeFailure, decodeFailure)
}

// Beam finds a function by its name, which the instances of a generic one share.

func encodeSum(v sum) ([]byte, error)         { return encode(v) }
func encodePart(v part) ([]byte, error)       { return encode(v) }
func encodeOutput(v output) ([]byte, error)   { return encode(v) }
func encodeRecipe(v recipe) ([]byte, error)   { return encode(v) }
func encodeFailure(v failure) ([]byte, error) { return encode(v) }

func decodeSum(data []byte) (sum, error)         { return decode[sum](data) }
func decodePart(data []byte) (part, error)       { return decode[part](data) }
func decodeOutput(data []byte) (output, error)   { return decode[output](data) }
func decodeRecipe(data []byte) (recipe, error)   { return decode[recipe](data) }
func decodeFailure(data []byte) (failure, error) { return decode[failure](data) }

func encode[T any](v T) ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(v)
	return data.Bytes(), err
}

func decode[T any](data []byte) (T, error) {
	var v T
	err := gob.NewDecoder(bytes.NewReader(data)).Decode(&v)
	return v, err
}
