BEGIN TRANSACTION;
CREATE TABLE about (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "about" VALUES('kind','label');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE events (
	position INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	"query" INTEGER NOT NULL, 
	time DOUBLE NOT NULL, 
	item TEXT, 
	source TEXT, 
	cost DOUBLE NOT NULL, 
	inputs JSON, 
	answer JSON, 
	forecast JSON, 
	fingerprint TEXT, 
	PRIMARY KEY (position)
);
INSERT INTO "events" VALUES(1,'asked',1,1.79823027948208880423e+09,'015','analyst',12.0,'{"loan": "015", "income": 37.54, "debt": 19.94, "region": "east"}',NULL,'{"value": 288.9347573121389, "probabilities": {"good": 0.5, "bad": 0.5}}','2f05d4b689d270ca');
INSERT INTO "events" VALUES(2,'expired',1,1.79823028192609429354e+09,NULL,NULL,0.0,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(3,'asked',2,1.79823028192609429354e+09,'028','analyst',12.0,'{"loan": "028", "income": 40.78, "debt": 19.56, "region": "east"}',NULL,'{"value": 288.94195954004925, "probabilities": {"good": 0.5, "bad": 0.5}}','2f05d4b689d270ca');
INSERT INTO "events" VALUES(4,'told',2,1.79823028194921278946e+09,NULL,NULL,12.0,NULL,'"bad"',NULL,NULL);
INSERT INTO "events" VALUES(5,'asked',3,1.7982302820317904949e+09,'020','analyst',12.0,'{"loan": "020", "income": 60.43, "debt": 24.91, "region": "south"}',NULL,'{"value": 312.1708209315936, "probabilities": {"good": 0.5884643655305541, "bad": 0.4115356344694458}}','2f05d4b689d270ca');
INSERT INTO "events" VALUES(6,'told',3,1.79823028210202240945e+09,NULL,NULL,12.0,NULL,'"bad"',NULL,NULL);
INSERT INTO "events" VALUES(7,'asked',4,1.79823028210328912735e+09,'008','analyst',12.0,'{"loan": "008", "income": 59.47, "debt": 21.03, "region": "north"}',NULL,'{"value": 0.0, "probabilities": {"good": 0.4199354441187471, "bad": 0.5800645558812528}}','770e607624d68926');
INSERT INTO "events" VALUES(8,'told',4,1.79823028213715744019e+09,NULL,NULL,12.0,NULL,'"good"',NULL,NULL);
INSERT INTO "events" VALUES(9,'asked',5,1.79823028213918089867e+09,'011','analyst',12.0,'{"loan": "011", "income": 43.77, "debt": 15.83, "region": "north"}',NULL,'{"value": 2777.239928642909, "probabilities": {"good": 0.6536727538207173, "bad": 0.3463272461792827}}','770e607624d68926');
INSERT INTO "events" VALUES(10,'told',5,1.798230282169324398e+09,NULL,NULL,12.0,NULL,'"good"',NULL,NULL);
INSERT INTO "events" VALUES(11,'asked',6,1.79823028217266488075e+09,'029','analyst',12.0,'{"loan": "029", "income": 45.42, "debt": 16.79, "region": "north"}',NULL,'{"value": 4491.726557413737, "probabilities": {"good": 0.881032410777486, "bad": 0.11896758922251402}}','770e607624d68926');
INSERT INTO "events" VALUES(12,'told',6,1.79823028220104885101e+09,NULL,NULL,12.0,NULL,'"good"',NULL,NULL);
INSERT INTO "events" VALUES(13,'undone',3,1.79823028220428085327e+09,NULL,NULL,0.0,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(14,'asked',7,1.79823028220547962187e+09,'014','analyst',12.0,'{"loan": "014", "income": 47.81, "debt": 25.29, "region": "north"}',NULL,'{"value": 3484.674046436946, "probabilities": {"good": 0.6472440332219804, "bad": 0.35275596677801946}}','2f05d4b689d270ca');
INSERT INTO "events" VALUES(15,'cancelled',7,1.79823028223337554932e+09,NULL,NULL,0.0,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(16,'asked',8,1.79823028223615479469e+09,'014','analyst',12.0,'{"loan": "014", "income": 47.81, "debt": 25.29, "region": "north"}',NULL,'{"value": 3484.674046436946, "probabilities": {"good": 0.6472440332219804, "bad": 0.35275596677801946}}','2f05d4b689d270ca');
INSERT INTO "events" VALUES(17,'failed',8,1.79823028224810504919e+09,NULL,NULL,12.0,NULL,NULL,NULL,NULL);
INSERT INTO "events" VALUES(18,'asked',9,1.79823028225211238866e+09,'005','analyst',12.0,'{"loan": "005", "income": 44.64, "debt": 19.46, "region": "south"}',NULL,'{"value": 676.9536063075066, "probabilities": {"good": 0.5244104359950863, "bad": 0.4755895640049137}}','770e607624d68926');
INSERT INTO "events" VALUES(19,'asked',10,1.79823028225211238866e+09,'010','analyst',12.0,'{"loan": "010", "income": 37.35, "debt": 15.88, "region": "east"}',NULL,'{"value": 454.38154532651726, "probabilities": {"good": 0.19960851781170508, "bad": 0.8003914821882949}}','770e607624d68926');
INSERT INTO "events" VALUES(20,'audited',9,1.79823028225211238866e+09,NULL,NULL,0.0,NULL,NULL,'{"probabilities": {"good": 0.5244104359950863, "bad": 0.4755895640049137}, "answers": 4}',NULL);
INSERT INTO "events" VALUES(21,'audited',10,1.79823028225211238866e+09,NULL,NULL,0.0,NULL,NULL,'{"probabilities": {"good": 0.19960851781170508, "bad": 0.8003914821882949}, "answers": 4}',NULL);
INSERT INTO "events" VALUES(22,'told',9,1.79823028227551078798e+09,NULL,NULL,12.0,NULL,'"good"',NULL,NULL);
INSERT INTO "events" VALUES(23,'told',10,1.79823028227680826183e+09,NULL,NULL,12.0,NULL,'"good"',NULL,NULL);
INSERT INTO "events" VALUES(24,'added',11,1798230282.29823,'001',NULL,12.0,'{"loan": "001", "income": 51.26, "debt": 23.15, "region": "south"}','"bad"',NULL,'2f05d4b689d270ca');
INSERT INTO "events" VALUES(25,'added',12,1.79823028231251120568e+09,NULL,NULL,0.0,'{"income": 50.01, "debt": 21.19, "region": "south"}','"good"',NULL,NULL);
INSERT INTO "events" VALUES(26,'asked',13,1.79823028232498121261e+09,'026','analyst',12.0,'{"loan": "026", "income": 50.94, "debt": 18.56, "region": "north"}',NULL,'{"value": 2111.4081144332886, "probabilities": {"good": 0.8708700569375353, "bad": 0.12912994306246475}}','770e607624d68926');
COMMIT;
