package main

type pauseCmd struct{}
