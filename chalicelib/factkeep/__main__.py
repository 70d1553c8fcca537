from factkeep.cli import main

raise SystemExit(main())
