package app

import "context"

func (a *App) wirePages(context.Context) error { return nil }
