"""Not Minecraft: a stand-in with no terrain, written from the game's rules for screens, slots and stations.

As a script it takes the place of `java`, and speaks the engine's protocol.
It imports only the standard library.
"""

import json
import os
import re
import socket
import struct
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

WIDTH, HEIGHT = 640, 360
LEFT, TOP = (WIDTH - 176) // 2, (HEIGHT - 166) // 2
# Slots' corners on a screen, as the game's containers give them.
CARRIED = {
    **{n: (8 + 18 * n, 142) for n in range(9)},
    **{9 + n: (8 + 18 * (n % 9), 84 + 18 * (n // 9)) for n in range(27)},
}
SCREENS = {
    "inventory": {
        "result": (154, 28),
        **{(r, c): (98 + 18 * c, 18 + 18 * r) for r in range(2) for c in range(2)},
    },
    "crafting_table": {
        "result": (124, 35),
        **{(r, c): (30 + 18 * c, 17 + 18 * r) for r in range(3) for c in range(3)},
    },
    "furnace": {"input": (56, 17), "fuel": (56, 53), "output": (116, 35)},
}
SIGNS = {"oak_log": "L", "oak_planks": "P", "stick": "S", "cobblestone": "C", "iron_ingot": "I"}
SHAPES = {
    "L": ("oak_planks", 4),
    "P/P": ("stick", 4),
    "PP/PP": ("crafting_table", 1),
    "LL/LL": ("oak_wood", 3),
    "P/P/S": ("wooden_sword", 1),
    "P.P/PPP": ("oak_boat", 1),
    "PPP/P.P/PPP": ("chest", 1),
    "CCC/C.C/CCC": ("furnace", 1),
    "PPP/.S./.S.": ("wooden_pickaxe", 1),
    "CCC/.S./.S.": ("stone_pickaxe", 1),
    "III/.S./.S.": ("iron_pickaxe", 1),
}
BURNS = {"coal": 1600, "oak_planks": 300, "oak_log": 300, "stick": 100}
JUMP = (0.42, 0.75, 1.0, 1.17, 1.25, 1.25, 1.18, 1.02, 0.8, 0.5, 0.12, 0)
FINDS = {"wooden_pickaxe": ("stone", "cobblestone"), "stone_pickaxe": ("iron_ore", "iron_ore")}
"""What striking ahead yields, by the tool in hand. Anything else finds a tree."""


def most_of(item):
    return 1 if item.endswith(("axe", "sword", "boat")) else 64


class StandIn:
    def __init__(self, inventory, headroom=True):
        self.slots = {int(slot): (one["type"], int(one["quantity"])) for slot, one in inventory.items()}
        self.headroom, self.counters, self.lost = headroom, defaultdict(Counter), []
        self.screen = self.carried = self.station = self.air_ticks = None
        self.selected = self.struck = self.burning = self.cooked = self.pitch = 0
        self.down, self.falling = set(), []

    @property
    def y(self):
        stands_on_it = self.station is not None and self.station[1] == "underfoot"
        return 64 + max(stands_on_it, 0 if self.air_ticks is None else JUMP[self.air_ticks])

    def tick(self, keys):
        down = {key for key, value in keys.items() if key != "camera" and value}
        pressed, self.down = down - self.down, down
        pitch, yaw = keys.get("camera", (0, 0))
        if self.screen:
            self.cursor = self.cursor[0] + round(yaw * 2400 / 360), self.cursor[1] + round(pitch * 2400 / 360)
            if "inventory" in pressed:
                self._close()
            elif pressed & {"attack", "use"}:
                self._click("attack" in pressed)
        else:
            self.pitch = max(-90, min(90, self.pitch + pitch))
            self._play(pressed, down)
        self._cook()
        self.falling = [(item, wait - 1) for item, wait in self.falling]
        for item, _ in [one for one in self.falling if one[1] == 0]:
            self.counters["pickup"][item] += 1
            self._give(item, 1)

    def report(self):
        held = [self.slots.get(slot, ("air", 0)) for slot in range(36)]
        inventory = [
            {"slot_id": slot, "type": item, "quantity": count} for slot, (item, count) in enumerate(held)
        ]
        place = {"xpos": 0.5, "ypos": self.y, "zpos": 0.5, "pitch": self.pitch, "yaw": 0}
        return {
            **place,
            "isGuiOpen": bool(self.screen),
            "inventory": inventory,
            "life_stats": {},
            **self.counters,
        }

    def _play(self, pressed, down):
        for key in pressed:
            self.selected = int(key[-1]) - 1 if key.startswith("hotbar") else self.selected
        if self.air_ticks is not None:
            self.air_ticks = self.air_ticks + 1 if self.air_ticks + 1 < len(JUMP) else None
        elif "jump" in down and self.headroom:
            self.air_ticks = 0
        aim = "underfoot" if self.pitch > 80 else "ahead" if self.pitch > 45 else None
        hand, target = self.slots.get(self.selected, ("air",))[0], self.station and self.station[1] == aim
        if "inventory" in pressed or ("use" in pressed and target):
            self.screen, self.cursor = (
                "inventory" if "inventory" in pressed else self.station[0],
                (WIDTH // 2, HEIGHT // 2),
            )
        elif "use" in pressed and hand in SCREENS and (aim == "ahead" or (aim and self.y > 65)):
            self._take(self.selected, 1)
            self.station = hand, aim
        self.struck = self.struck + 1 if "attack" in down else 0
        if target:
            is_tool = self.station[0] == "furnace" and hand.endswith("pickaxe")
            if self.struck >= (53 if is_tool else 350 if self.station[0] == "furnace" else 75):
                self._break(
                    self.station[0], self.station[0] if is_tool or self.station[0] != "furnace" else None
                )
                self.station = None
        elif self.struck >= 3 and not aim:
            self._break(*FINDS.get(hand, ("oak_log", "oak_log")), wait=1)

    def _break(self, block, drop, wait=10):
        self.counters["mine_block"][block] += 1
        self.struck = 0
        self.falling += [(drop, wait)] if drop else []

    def _click(self, is_left):
        x, y = self.cursor[0] - LEFT, self.cursor[1] - TOP
        places = CARRIED | SCREENS[self.screen]
        slot = next(
            (name for name, (u, v) in places.items() if u - 1 <= x <= u + 16 and v - 1 <= y <= v + 16), None
        )
        there, carried = self.slots.get(slot), self.carried
        if slot is None:
            if carried and not (0 <= x < 176 and 0 <= y < 166):
                self.lost.append(carried)
                self.carried = None
        elif slot in ("result", "output"):
            made = self._craftable() if slot == "result" else there
            item, count = carried or (made and made[0], 0)
            if made and item == made[0] and count + made[1] <= most_of(item):
                self.carried = item, count + made[1]
                self.counters["craft_item"][item] += made[1]
                for cell in self._grid() if slot == "result" else [slot]:
                    self._take(cell, 1 if slot == "result" else made[1])
        elif not carried:
            self.carried = there and self._take(slot, there[1] if is_left else (there[1] + 1) // 2)
        elif there and there[0] != carried[0]:
            self.slots[slot], self.carried = carried, there
        else:
            had = there[1] if there else 0
            moved = min(carried[1] if is_left else 1, most_of(carried[0]) - had)
            self.slots[slot] = carried[0], had + moved
            self.carried = (carried[0], carried[1] - moved) if carried[1] > moved else None

    def _grid(self):
        return {cell: stack[0] for cell, stack in self.slots.items() if isinstance(cell, tuple)}

    def _craftable(self):
        if not (grid := self._grid()):
            return None
        rows, columns = (range(min(axis), max(axis) + 1) for axis in zip(*grid, strict=True))
        signs = [[SIGNS.get(grid[r, c], "?") if (r, c) in grid else "." for c in columns] for r in rows]
        return SHAPES.get("/".join(map("".join, signs)))

    def _cook(self):
        has_ore = self.slots.get("input", ("",))[0] == "iron_ore"
        if has_ore and not self.burning and "fuel" in self.slots:
            self.burning = BURNS[self._take("fuel", 1)[0]]
        self.cooked = self.cooked + 1 if has_ore and self.burning else 0
        self.burning = max(0, self.burning - 1)
        if self.cooked == 200:
            self._take("input", 1)
            self.cooked, self.slots["output"] = 0, ("iron_ingot", self.slots.get("output", ("", 0))[1] + 1)

    def _close(self):
        self.lost += [self.carried] if self.carried else []
        self.screen = self.carried = None
        for cell in self._grid():
            self._give(*self.slots.pop(cell))

    def _take(self, slot, count):
        item, had = self.slots.pop(slot)
        if had > count:
            self.slots[slot] = item, had - count
        return item, count

    def _give(self, item, count):
        for _ in range(count):
            alike = [
                n
                for n in range(36)
                if self.slots.get(n, ("",))[0] == item and self.slots[n][1] < most_of(item)
            ]
            slot = next(iter(alike + [n for n in range(36) if n not in self.slots]), None)
            if slot is None:
                self.lost.append((item, 1))
            else:
                self.slots[slot] = item, self.slots.get(slot, ("", 0))[1] + 1


class Engine:
    """The protocol. It logs to $STAND_IN/log, and strikes once for each file $STAND_IN/drop or hang."""

    def __init__(self):
        self.folder, self.game, self.ticks = Path(os.environ["STAND_IN"]), StandIn({}), 0

    def serve(self, port):
        with socket.create_server(("127.0.0.1", port)) as server:
            self.log(launched=port)
            print(f"***** Start MalmoEnvServer on port {port}\nCLIENT enter state: DORMANT", flush=True)
            while True:
                with server.accept()[0] as self.client:
                    self.client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    while (message := self.read()) and self.answer(message):
                        pass

    def answer(self, message):
        if message.startswith("<MissionInit"):
            stacks = re.findall(r'<InventoryObject slot="(\d+)" type="(\w+)" quantity="(\d+)"', message)
            counters, self.ticks = self.game.counters, 0
            self.game = StandIn({slot: {"type": item, "quantity": count} for slot, item, count in stacks})
            self.game.counters = counters  # They run on, so that a missing baseline would show.
            self.log(seed=self.read().split(":")[5:], mission=message)
        if message.startswith(("<MissionInit", "<Quit", "<Exit")):
            self.send(struct.pack("!I", 1))
        elif message.startswith("<Peek"):
            self.send(self.frame(), json.dumps(self.game.report()).encode(), struct.pack("!b", 0))
        elif message.startswith("<StepClient"):
            return self.step(
                dict(line.split(" ", 1) for line in re.sub(r"</?StepClient0 ?>", "", message).splitlines())
            )
        return True

    def step(self, lines):
        self.ticks += 1
        if "chat" in lines:
            self.log(command=lines["chat"])
        if self.ticks > 30 and lines.get("camera", "0.0 0.0") != "0.0 0.0":
            for fault in ("drop", "hang"):
                if (self.folder / fault).exists():
                    (self.folder / fault).unlink()
                    self.log(fault=fault)
                    time.sleep(600 * (fault == "hang"))
                    return False
        keys = {key: value == "1" for key, value in lines.items()}
        self.game.tick(keys | {"camera": [float(angle) for angle in lines.get("camera", "0 0").split()]})
        self.send(self.frame(), struct.pack("!dbb", 0, 0, 1), json.dumps(self.game.report()).encode())
        return True

    def frame(self):
        return bytes([self.ticks % 256, 100, 200]) * (WIDTH * HEIGHT)

    def read(self):
        size = self.client.recv(4, socket.MSG_WAITALL)
        return size and self.client.recv(struct.unpack("!I", size)[0], socket.MSG_WAITALL).decode()

    def send(self, *messages):
        self.client.sendall(b"".join(struct.pack("!I", len(message)) + message for message in messages))

    def log(self, **facts):
        with (self.folder / "log").open("a") as file:
            file.write(json.dumps({"pid": os.getpid(), **facts}) + "\n")


if __name__ == "__main__":
    if "-version" in sys.argv:
        print('openjdk version "1.8.0_stand-in"')
    else:
        Engine().serve(int(sys.argv[-1].removeprefix("--envPort=")))
