#!/usr/bin/env python3
from zhangfang.cli import main

if __name__ == "__main__":
    main()
