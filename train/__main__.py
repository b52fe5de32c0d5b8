"""For `torchrun -m im2pano3d_train`."""

from im2pano3d_train.cli import main

raise SystemExit(main())
