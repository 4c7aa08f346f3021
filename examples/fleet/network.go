package main

import (
	"errors"
	"fmt"
	"net"
)

// checkIsolated returns nil if the loopback interface is up and no other is, as in a
// new network namespace. Prism takes jobs from whoever can reach it, and runs them.
func checkIsolated() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return fmt.Errorf("cannot tell who can reach Prism: %w", err)
	}
	return checkInterfaces(interfaces)
}

func checkInterfaces(interfaces []net.Interface) error {
	hasLoopback := false
	for _, i := range interfaces {
		switch {
		case i.Flags&net.FlagUp == 0:
		case i.Flags&net.FlagLoopback != 0:
			hasLoopback = true
		default:
			return fmt.Errorf("the Prism runner listens on every interface, and %s is up; "+
				"use a network namespace, as the script \"isolate\" does", i.Name)
		}
	}
	if !hasLoopback {
		return errors.New("the Prism runner needs the loopback interface, which is down; run: ip link set lo up")
	}
	return nil
}
