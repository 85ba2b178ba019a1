package kmirror

/*
#include "kmirror/capi/kmirror.h"
typedef const struct kmirror_sasl_login in_sasl_login;
*/
import "C"

import (
	"context"
	"unsafe"
)

// A SASLLogin is one login to a broker of a mirror's source. The options are those of the mirror's
// sasl.jaas.config. Both maps hold secrets.
type SASLLogin struct {
	Mirror, BrokerHost string
	Settings, Options  map[string]string
}

// A SASLSession is called first with no bytes, and then with the broker's reply to each message.
// It gives the next message, or else done once the login has succeeded.
type SASLSession func(ctx context.Context, challenge []byte) (message []byte, done bool, err error)

type loginLane uint64

//export kmirrorGoSASLStep
func kmirrorGoSASLStep(host unsafe.Pointer, in *C.in_sasl_login, reply C.kmirror_slice,
	token C.kmirror_token,
) {
	c, lane, challenge := callsOf(host), loginLane(in.id), goBytes(reply)
	begin := c.SASLMechanisms[goText(in.mechanism)]
	login := SASLLogin{
		Mirror: goText(in.mirror), BrokerHost: goText(in.broker_host),
		Settings: goSettings(in.settings, in.setting_count),
		Options:  goSettings(in.options, in.option_count),
	}
	ask(c, lane, token, completeTexts, func() ([]string, error) {
		session, begun := c.logins.Load(lane)
		if !begun {
			session = begin(login)
			c.logins.Store(lane, session)
		}
		message, done, err := session.(SASLSession)(c.ctx, challenge)
		if done {
			return nil, err
		}
		return []string{string(message)}, err
	})
}

//export kmirrorGoSASLEnd
func kmirrorGoSASLEnd(host unsafe.Pointer, id C.uint64_t) {
	c, lane := callsOf(host), loginLane(id)
	c.add(lane, func() { c.logins.Delete(lane) })
}
